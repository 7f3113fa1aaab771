# The GASNet-EX front. It converts arguments and calls core.
load("//tools/bazel:rules.bzl", "nabe_library")

filegroup(
    name = "headers",
    srcs = glob(["include/**/*.h"]),
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "gex",
    srcs = glob(["*.cc"]),
    hdrs = [
        "front.h",
        ":headers",
    ],
    # Otherwise GCC merges the checks of a send, and spills registers to hold them. Each store that a
    # send makes slows a stream.
    copts = ["--param=logical-op-non-short-circuit=0"],
    includes = ["include"],
    local_defines = ["GASNET_PAR"],
    visibility = ["//core/api:__subpackages__"],
    deps = [
        "//core/api/tools",
        "//core/runtime",
    ],
    alwayslink = True,
)
