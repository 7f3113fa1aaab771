# A job's life: spawn, rendezvous, supervise, exit.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "fail",
    srcs = [
        "fail.cc",
        "host_state.cc",
    ],
    hdrs = [
        "fail.h",
        "host_state.h",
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
        "job_summary.cc",
        "death_report.cc",
        "handoff.cc",
        "memory_request.cc",
        "local_socket.cc",
        "process.cc",
        "supervisor.cc",
    ],
    hdrs = [
        "job_summary.h",
        "death_report.h",
        "handoff.h",
        "memory_request.h",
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
        "heartbeat.cc",
        "lifetime.cc",
        "low_descriptors.cc",
        "self_launch.cc",
        "neighborhood_monitor.cc",
    ],
    hdrs = [
        "block.h",
        "exchange.h",
        "extents.h",
        "job.h",
        "heartbeat.h",
        "lifetime.h",
        "low_descriptors.h",
        "rank_table.h",
        "self_launch.h",
        "neighborhood_monitor.h",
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
