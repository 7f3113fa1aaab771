# The nabe command, run from a scratch install. These tests use jq and xmllint.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_unit_test")

nabe_binary(
    name = "scenes",
    testonly = True,
    srcs = ["scenes.cc"],
    local_defines = ["GASNET_PAR"],
    deps = [
        "//core/api",
        "//tools/nabe/bench",
    ],
)

nabe_unit_test(
    name = "command_test",
    timeout = "moderate",
    srcs = [
        "launch_test.cc",
        "shell.cc",
        "shell.h",
        "tools_test.cc",
    ],
    copts = ["-O0"],
    data = [
        ":scenes",
        "//docs:settings.md",
        "//net/fabric:libnabe-fabric.so",
        "//net/pmix:libnabe-pmix.so",
        "//tools/nabe",
    ],
    deps = ["//tools/nabe:reports"],
)
