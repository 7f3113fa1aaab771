# Teams.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "team",
    srcs = [
        "team_table.cc",
        "split.cc",
        "team.cc",
    ],
    hdrs = [
        "team_table.h",
        "team.h",
    ],
    linkopts = ["-ltbb"],
    visibility = ["//:inside_core"],
    deps = ["//core/coll"],
)
