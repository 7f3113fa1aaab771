# Teams.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "team",
    srcs = [
        "roll.cc",
        "split.cc",
        "team.cc",
    ],
    hdrs = [
        "roll.h",
        "team.h",
    ],
    linkopts = ["-ltbb"],
    visibility = ["//:inside_core"],
    deps = ["//core/coll"],
)
