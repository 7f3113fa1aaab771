# The network plugin over UCX. //net/conformance checks its contract.
load("//net:plugin.bzl", "nabe_plugin")
load("//tools/bazel:rules.bzl", "nabe_unit_test")

nabe_plugin(
    name = "libnabe-ucx.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*test*"],
    ),
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
    deps = [
        "//net:boundary",
        "//net:process_state",
        "//net/cards",
        "//net/host",
    ],
)

# Drives the built plugin through its table, on loopback.
nabe_unit_test(
    name = "ucx_test",
    data = [":libnabe-ucx.so"],
    env = {"NABE_PLUGIN": "ucx"},
    deps = ["//net/conformance:support"],
)

filegroup(
    name = "plugins",
    srcs = [":libnabe-ucx.so"],
    visibility = ["//net:__pkg__"],
)
