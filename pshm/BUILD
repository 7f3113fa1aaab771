# Shared memory between the processes of one neighborhood. Knows nothing of GASNet or of core.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

CORE = ["//core:__subpackages__"]

nabe_library(
    name = "message",
    hdrs = ["message.h"],
    visibility = CORE,
)

nabe_library(
    name = "region",
    srcs = ["region.cc"],
    hdrs = [
        "free_space.h",
        "region.h",
    ],
    visibility = CORE,
    deps = [
        ":message",
        ":sync",
    ],
)

nabe_library(
    name = "sync",
    srcs = [
        "doorbell.cc",
        "biased_lock.cc",
    ],
    hdrs = [
        "doorbell.h",
        "biased_lock.h",
        "presence.h",
        "robust_mutex.h",
    ],
    linkopts = ["-pthread"],
    visibility = CORE,
)

nabe_library(
    name = "queues",
    hdrs = [
        "cells.h",
        "lane.h",
        "leases.h",
        "member_set.h",
        "ring.h",
        "watch.h",
    ],
    deps = [":message"],
)

nabe_library(
    name = "mailbox",
    srcs = ["outbox.cc"],
    hdrs = [
        "inbox.h",
        "mailbox.h",
        "outbox.h",
    ],
    visibility = CORE,
    deps = [
        ":queues",
        ":region",
        ":sync",
    ],
)

nabe_library(
    name = "board",
    hdrs = ["board.h"],
    visibility = CORE,
    deps = [":mailbox"],
)

nabe_library(
    name = "service_queue",
    srcs = ["service_queue.cc"],
    hdrs = ["service_queue.h"],
    visibility = CORE,
    deps = [":mailbox"],
)

nabe_library(
    name = "test_support",
    testonly = True,
    hdrs = ["test_support.h"],
    deps = [
        ":message",
        ":region",
    ],
)

# One program for all the units' tests: each GoogleTest link costs seconds.
nabe_unit_test(
    name = "pshm_test",
    srcs = glob(["*_test.cc"]),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        ":board",
        ":mailbox",
        ":queues",
        ":service_queue",
        ":test_support",
    ],
)
