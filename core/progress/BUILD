# The progress engine, and the threads that lend themselves to it.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "thread",
    srcs = ["thread.cc"],
    hdrs = ["thread.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/abi",
        "//core/job:fail",
        "//pshm:mailbox",
    ],
)

nabe_library(
    name = "progress",
    srcs = [
        "deferred.cc",
        "engine.cc",
        "observer.cc",
        "cpu_balancer.cc",
        "pollers.cc",
    ],
    hdrs = [
        "engine.h",
        "observer.h",
        "cpu_balancer.h",
        "pollers.h",
    ],
    linkopts = ["-ltbb"],
    visibility = ["//:inside_core"],
    deps = [
        ":thread",
        "//core/abi",
        "//core/am:handlers",
    ],
)
