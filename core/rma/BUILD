# Put and get.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "servers",
    srcs = [
        "run.cc",
        "servers.cc",
    ],
    hdrs = [
        "mover.h",
        "run.h",
        "run_list.h",
        "servers.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        "//core/am:message",
        "//core/segment:directory",
    ],
)

nabe_library(
    name = "rma",
    srcs = [
        "rma.cc",
        "service.cc",
    ],
    hdrs = [
        "rma.h",
        "service.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":servers",
        "//core/am",
    ],
)
