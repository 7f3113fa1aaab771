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
        "local_socket.cc",
        "process.cc",
        "supervisor.cc",
    ],
    hdrs = [
        "census.h",
        "coroner.h",
        "invitation.h",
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
    name = "job",
    srcs = [
        "block.cc",
        "job.cc",
        "lifeline.cc",
        "lifetime.cc",
        "low_descriptors.cc",
        "partition.cc",
        "rendezvous.cc",
        "self_launch.cc",
        "steward.cc",
        "threads.cc",
    ],
    hdrs = [
        "block.h",
        "exchange.h",
        "extents.h",
        "job.h",
        "layout.h",
        "lifeline.h",
        "lifetime.h",
        "low_descriptors.h",
        "partition.h",
        "rank_table.h",
        "rendezvous.h",
        "self_launch.h",
        "steward.h",
        "threads.h",
    ],
    visibility = ["//:above_pshm"],
    deps = [
        ":supervisor",
        "//core/launch:detection",
        "//net:loader",
        "//net:plugin_header",
    ],
)

nabe_unit_test(
    name = "partition_test",
    deps = [":job"],
)
