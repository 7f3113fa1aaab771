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
        "//net/cards:device",
        "//net/host",
    ],
)

# Drives the built plugin through its table, on loopback.
nabe_unit_test(
    name = "ucx_test",
    srcs = [
        "messages.h",
        "ucx_test.cc",
    ],
    data = [":libnabe-ucx.so"],
    env = {"NABE_PLUGIN": "ucx"},
    deps = ["//net/conformance:support"],
)

nabe_unit_test(
    name = "device_test",
    srcs = [
        "device_access.cc",
        "device_access.h",
        "device_test.cc",
        "messages.h",
    ],
    deps = ["//net/cards:device"],
)

filegroup(
    name = "plugins",
    srcs = [":libnabe-ucx.so"],
    visibility = ["//net:__pkg__"],
)
