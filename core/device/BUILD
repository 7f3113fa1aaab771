# Device memory: the plugin, copies, staging for the network, and neighbours' segments.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "driver",
    srcs = ["device.cc"],
    hdrs = ["device.h"],
    visibility = ["//:above_pshm"],
    deps = [
        "//core/job:threads",
        "//net:loader",
    ],
)

nabe_library(
    name = "queues",
    srcs = [
        "copy_queue.cc",
        "pipeline.cc",
    ],
    hdrs = [
        "copy_queue.h",
        "pipeline.h",
    ],
    deps = [
        ":driver",
        "//core/event",
    ],
)

nabe_library(
    name = "device",
    srcs = [
        "copier.cc",
        "open_devices.cc",
        "pinned_segments.cc",
        "progress.cc",
        "segment.cc",
        "segment_table.cc",
    ],
    hdrs = [
        "copier.h",
        "open_devices.h",
        "pinned_segments.h",
        "progress.h",
        "segment.h",
        "segment_table.h",
        "staging.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":queues",
        "//core/link",
    ],
)

nabe_unit_test(
    name = "queues_test",
    srcs = [
        "copy_queue_test.cc",
        "pipeline_test.cc",
    ],
    deps = [":queues"],
)
