# Start-up and shut-down.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "runtime",
    srcs = [
        "introductions.cc",
        "introductions.h",
        "runtime.cc",
    ],
    hdrs = ["runtime.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/device",
        "//core/rma",
        "//core/segment",
        "//core/team",
    ],
)
