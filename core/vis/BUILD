# Vector, indexed and strided RMA.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "vis",
    srcs = [
        "shapes.cc",
        "vis.cc",
    ],
    hdrs = [
        "cursor.h",
        "shapes.h",
        "vis.h",
    ],
    visibility = ["//:inside_core"],
    deps = ["//core/rma"],
)
