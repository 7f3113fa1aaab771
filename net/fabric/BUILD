# The network plugin over libfabric.
load("//net:plugin.bzl", "nabe_plugin")
load("//tools/bazel:rules.bzl", "nabe_unit_test")

nabe_plugin(
    name = "libnabe-fabric.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*test*"],
    ),
    linkopts = ["-lfabric"],
    visibility = ["//visibility:public"],
    deps = [
        "//net:boundary",
        "//net:process_state",
    ],
)

# Drives the built plugin through its table, on loopback, over every provider that it would use.
nabe_unit_test(
    name = "fabric_test",
    timeout = "moderate",
    srcs = glob(["*test*"]),
    data = [":libnabe-fabric.so"],
    deps = ["//net:loader"],
)
