# Segments and endpoints.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "directory",
    srcs = ["directory.cc"],
    hdrs = ["directory.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/abi",
        "//core/job:fail",
        "//net:plugin_header",
    ],
)

nabe_library(
    name = "segment",
    srcs = [
        "budget.cc",
        "segments.cc",
    ],
    hdrs = [
        "budget.h",
        "segments.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":directory",
        "//core/link",
        "//core/rma:service",
        "//core/team",
    ],
)
