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
    name = "service",
    srcs = [
        "device_rma.cc",
        "device_servers.cc",
        "device_servers.h",
        "neighbour_services.cc",
        "neighbour_services.h",
        "service.cc",
        "pending_operations.h",
    ],
    hdrs = [
        "device_rma.h",
        "service.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":servers",
        "//core/am:room",
        "//core/device",
        "//pshm:service_queue",
    ],
)

nabe_library(
    name = "rma",
    srcs = ["rma.cc"],
    hdrs = ["rma.h"],
    visibility = ["//:inside_core"],
    deps = [
        ":service",
        "//core/am",
    ],
)
