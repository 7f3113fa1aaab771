# The GASNet-1 front, over the GASNet-EX one.
load("//tools/bazel:rules.bzl", "nabe_library")

filegroup(
    name = "headers",
    srcs = ["include/gasnet.h"],
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "gasnet1",
    srcs = ["gasnet1.cc"],
    hdrs = [":headers"],
    includes = ["include"],
    local_defines = ["GASNET_PAR"],
    visibility = ["//core/api:__subpackages__"],
    deps = ["//core/api/gex"],
    alwayslink = True,
)
