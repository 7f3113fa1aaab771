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
        "device_segments.cc",
        "segments.cc",
    ],
    hdrs = [
        "budget.h",
        "device_segments.h",
        "segments.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":directory",
        "//core/device",
        "//core/link",
        "//core/rma:service",
        "//core/team",
    ],
)
