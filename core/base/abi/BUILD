# Layouts and fast paths that are compiled into programs as well as into the library.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "abi",
    srcs = ["copy.cc"],
    hdrs = [
        "vector_loops.h",
        ":headers",
    ],
    includes = ["."],
    visibility = ["//core:may_use_base"],
    alwayslink = True,
)

filegroup(
    name = "headers",
    srcs = glob(["nabe/*.h"]),
    visibility = ["//:above_pshm"],
)
