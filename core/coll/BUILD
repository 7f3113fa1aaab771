# Collectives.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "coll",
    srcs = [
        "absence.cc",
        "across.cc",
        "algorithms.cc",
        "slots.cc",
        "group.cc",
        "messages.cc",
        "local.cc",
        "named_barrier.cc",
        "reducer.cc",
        "scheduler.cc",
    ],
    hdrs = [
        "absence.h",
        "across.h",
        "algorithms.h",
        "slots.h",
        "flat.h",
        "group.h",
        "messages.h",
        "local.h",
        "named_barrier.h",
        "reducer.h",
        "request.h",
        "scheduler.h",
        "task.h",
    ],
    linkopts = ["-ltbb"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/am",
        "//core/link",
        "//pshm:board",
    ],
)
