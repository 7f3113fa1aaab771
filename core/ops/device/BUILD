# Device memory: the plugin, copies, staging for the network, and neighbours' segments.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    linkopts = ["-ltbb"],
    deps = ["//core/transport"],
)
