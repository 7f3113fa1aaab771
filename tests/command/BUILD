# The nabe command, run from a scratch install. These tests use jq and xmllint.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library", "nabe_unit_test")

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

nabe_library(
    name = "shell",
    testonly = True,
    srcs = ["shell.cc"],
    hdrs = ["shell.h"],
    copts = ["-O0"],
    visibility = ["//tests/launchers:__pkg__"],
    deps = ["//tools/nabe:text"],
)

INSTALLED = [
    ":scenes",
    "//net:plugins",
    "//tools/nabe",
]

nabe_unit_test(
    name = "command_test",
    timeout = "moderate",
    srcs = [
        "hosts_test.cc",
        "launch_test.cc",
        "tools_test.cc",
    ],
    copts = ["-O0"],
    data = INSTALLED + [
        "//docs:settings.md",
        "//tests/device:libcuda.so.1",
    ],
    env = {"SCRATCH_INSTALL": " ".join(["$(rootpaths %s)" % target for target in INSTALLED])},
    deps = [
        ":shell",
        "//tools/nabe:reports",
    ],
)
