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
    includes = ["include"],
    local_defines = ["GASNET_PAR"],
    visibility = ["//core/api:__subpackages__"],
    deps = [
        "//core/api/tools",
        "//core/runtime",
    ],
    alwayslink = True,
)
