# Remote atomics.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "atomic",
    srcs = ["domain.cc"],
    hdrs = ["domain.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/rma",
        "//core/team",
    ],
)
