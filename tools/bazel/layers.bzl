"""The layers of core. Each is visible only to those above it, so a wrong include does not build."""

load(":rules.bzl", "nabe_library", "nabe_unit_test")

LAYERS = ["api", "runtime", "ops", "transport", "progress", "directory", "health", "launch", "base"]

def layer_groups():
    """Declares //core:may_use_LAYER for each layer."""
    for place, layer in enumerate(LAYERS):
        native.package_group(
            name = "may_use_" + layer,
            packages = ["//core/%s/..." % user for user in LAYERS[:place + 1]] +
                       ["//tests/...", "//tools/..."],
        )

def nabe_part(deps = [], test_deps = [], test_tags = [], **kwargs):
    """A folder of core as one library, and its *_test.cc files as one test, both named after it."""
    folders = native.package_name().split("/")
    name = folders[-1]
    tests = native.glob(["*_test.cc"])
    nabe_library(
        name = name,
        srcs = native.glob(["*.cc"], exclude = tests),
        hdrs = native.glob(["*.h"]),
        deps = deps,
        visibility = ["//core:may_use_" + folders[1]],
        **kwargs
    )
    if tests:
        nabe_unit_test(name = name + "_test", srcs = tests, deps = [name] + test_deps, tags = test_tags)
