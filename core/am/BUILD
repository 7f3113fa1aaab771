# Active messages.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "message",
    hdrs = [
        "bytes.h",
        "message.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        "//core/abi",
        "//core/config",
        "//pshm:message",
    ],
)

nabe_library(
    name = "handlers",
    srcs = ["handlers.cc"],
    hdrs = [
        "handlers.h",
        "safe_lock.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":message",
        "//core/job",
        "//core/progress:thread",
        "//core/segment:directory",
    ],
)

nabe_library(
    name = "room",
    hdrs = ["room.h"],
    visibility = ["//:inside_core"],
    deps = ["//core/link"],
)

nabe_library(
    name = "am",
    srcs = [
        "draft.cc",
        "send.cc",
    ],
    hdrs = [
        "draft.h",
        "send.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":handlers",
        ":room",
        "//core/rma:service",
    ],
)
