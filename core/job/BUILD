# A job's life: spawn, rendezvous, supervise, exit.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "fail",
    srcs = [
        "fail.cc",
        "roster.cc",
    ],
    hdrs = [
        "fail.h",
        "roster.h",
    ],
    visibility = ["//:above_pshm"],
    deps = [
        "//core/config",
        "//pshm:region",
        "//pshm:sync",
    ],
)

nabe_library(
    name = "supervisor",
    srcs = [
        "census.cc",
        "coroner.cc",
        "invitation.cc",
        "knock.cc",
        "local_socket.cc",
        "process.cc",
        "supervisor.cc",
    ],
    hdrs = [
        "census.h",
        "coroner.h",
        "invitation.h",
        "knock.h",
        "local_socket.h",
        "process.h",
        "supervisor.h",
    ],
    visibility = [
        "//:above_pshm",
        "//tests/faults:__pkg__",
    ],
    deps = [":fail"],
)

nabe_library(
    name = "layout",
    srcs = ["partition.cc"],
    hdrs = [
        "layout.h",
        "partition.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        "//core/config",
        "//pshm:region",
    ],
)

nabe_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    visibility = ["//:inside_core"],
    deps = [":supervisor"],
)

nabe_library(
    name = "job",
    srcs = [
        "block.cc",
        "job.cc",
        "lifeline.cc",
        "lifetime.cc",
        "low_descriptors.cc",
        "self_launch.cc",
        "steward.cc",
    ],
    hdrs = [
        "block.h",
        "exchange.h",
        "extents.h",
        "job.h",
        "lifeline.h",
        "lifetime.h",
        "low_descriptors.h",
        "rank_table.h",
        "self_launch.h",
        "steward.h",
    ],
    visibility = ["//:above_pshm"],
    deps = [
        ":supervisor",
        ":threads",
        "//core/launch:detection",
        "//core/launch/rendezvous",
        "//net:loader",
        "//net:plugin_header",
    ],
)

nabe_unit_test(
    name = "partition_test",
    deps = [":layout"],
)
