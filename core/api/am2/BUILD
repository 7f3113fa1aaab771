# The AM-2 front: AMUDP's interface, over one of the core's handlers.
load("//tools/bazel:rules.bzl", "nabe_library")
load("//tools/testing:nabe_test.bzl", "nabe_test")

filegroup(
    name = "headers",
    srcs = glob(["include/**/*.h"]),
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "am2",
    srcs = [
        "endpoints.cc",
        "front.h",
        "receive.cc",
        "send.cc",
        "spmd.cc",
        "statistics.cc",
        "translations.cc",
    ],
    hdrs = [":headers"],
    includes = ["include"],
    local_defines = ["GASNET_PAR"],
    visibility = ["//core/api:__subpackages__"],
    deps = ["//core/api/gex"],
    alwayslink = True,
)

nabe_test(
    name = "am2_test",
    srcs = ["am2_test.cc"],
    shapes = [
        "1",
        "3",
        "2x2",
    ],
)

cc_binary(
    name = "spmd_program",
    testonly = True,
    srcs = ["spmd_program.c"],
    copts = [
        "-std=gnu99",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
    ],
    deps = [":am2"],
)

sh_test(
    name = "spmd_test",
    size = "small",
    srcs = ["spmd_test.sh"],
    args = [
        "$(rootpath :spmd_program)",
        "$(rootpath //tools/nabe)",
    ],
    data = [
        ":spmd_program",
        "//tools/nabe",
    ],
)
