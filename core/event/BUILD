# Completion of what is in flight.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "event",
    srcs = ["event.cc"],
    hdrs = [
        "event.h",
        "handle_pool.h",
    ],
    visibility = ["//:inside_core"],
    deps = ["//core/progress"],
)
