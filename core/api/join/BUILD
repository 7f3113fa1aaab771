# <nabe/join.h>: joining and leaving a job that the program hosts.
load("//tools/bazel:rules.bzl", "nabe_library")

filegroup(
    name = "headers",
    srcs = ["include/nabe/join.h"],
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "join",
    srcs = ["join.cc"],
    hdrs = [":headers"],
    includes = ["include"],
    visibility = ["//core/api:__subpackages__"],
    deps = [
        "//core/api/gex",
        "//core/runtime",
    ],
    alwayslink = True,
)
