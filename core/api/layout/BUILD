# <nabe/layout.h>: what a tool may ask about its job beyond GASNet-EX.
load("//tools/bazel:rules.bzl", "nabe_library")

filegroup(
    name = "headers",
    srcs = ["include/nabe/layout.h"],
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = [":headers"],
    includes = ["include"],
    visibility = ["//core/api:__subpackages__"],
    deps = [
        "//core/api/gex",
        "//core/runtime",
    ],
    alwayslink = True,
)
