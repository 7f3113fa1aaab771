"""The rule for a plugin."""

load("//tools/bazel:rules.bzl", "nabe_binary")

def nabe_plugin(name, deps = [], linkopts = [], **kwargs):
    """A shared object that exports its table and nothing else."""
    nabe_binary(
        name = name,
        linkshared = True,
        linkopts = ["-Wl,--version-script=$(location //net:exports.lds)"] + linkopts,
        deps = ["//net:exports.lds", "//net:plugin_header"] + deps,
        **kwargs
    )
