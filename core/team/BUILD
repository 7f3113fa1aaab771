# Teams.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "team",
    srcs = ["team.cc"],
    hdrs = ["team.h"],
    linkopts = ["-ltbb"],
    visibility = ["//:inside_core"],
    deps = ["//core/coll"],
)
