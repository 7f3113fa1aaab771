# The network plugin over libfabric. //net/conformance checks its contract, and //tests/rdma runs
# it on a card.
load("//net:plugin.bzl", "nabe_plugin")
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "fabric",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*_test.cc",
            "table.cc",
        ],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-lfabric"],
    deps = [
        "//net:plugin_header",
        "//net:process_state",
        "//net/cards",
        "//net/cards:device",
        "//net/host",
    ],
)

nabe_plugin(
    name = "libnabe-fabric.so",
    srcs = ["table.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":fabric",
        "//net:boundary",
    ],
)

# Drives the built plugin through its table, on loopback.
nabe_unit_test(
    name = "setup_test",
    timeout = "moderate",
    data = [":libnabe-fabric.so"],
    deps = ["//net/conformance:support"],
)

# Hardware that no test machine has, as made-up offers and completions.
nabe_unit_test(
    name = "hardware_test",
    deps = [":fabric"],
)

# It needs a card, so `tools/dev test-rdma` runs it.
nabe_unit_test(
    name = "verbs_test",
    tags = ["manual"],
    deps = ["//net/conformance:support"],
)
