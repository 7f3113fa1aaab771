# How processes become a job under a launcher that is not Nabe's.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "detection",
    srcs = ["detection.cc"],
    hdrs = ["detection.h"],
    visibility = ["//:above_pshm"],
    deps = [
        "//core/job:supervisor",
        "//net:loader",
    ],
)
