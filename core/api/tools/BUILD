# The GASNet tools: plumbing for clients, which works with or without a job.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

USERS = [
    "//core:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
]

filegroup(
    name = "headers",
    srcs = glob(["include/**/*.h"]),
    visibility = USERS,
)

nabe_library(
    name = "tools",
    srcs = [
        "bytes.cc",
        "environment.cc",
        "errors.cc",
        "system.cc",
        "threads.cc",
        "time.cc",
    ],
    hdrs = [":headers"],
    includes = ["include"],
    linkopts = ["-pthread"],
    visibility = USERS,
    deps = [
        "//core/base",
    ],
    alwayslink = True,
)

nabe_unit_test(
    name = "tools_test",
    deps = [":tools"],
)
