# The C++ front: templates over the GASNet-EX calls, and over the few calls of cxx/entries.hpp.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")
load("//tools/testing:nabe_test.bzl", "nabe_test")

filegroup(
    name = "headers",
    srcs = glob(["include/**/*.hpp"]),
    visibility = ["//:above_pshm"],
)

nabe_library(
    name = "cxx",
    srcs = [
        "atomics.cc",
        "handlers.cc",
        "job.cc",
    ],
    hdrs = [":headers"],
    includes = ["include"],
    visibility = ["//core/api:__subpackages__"],
    deps = ["//core/api/gex"],
    alwayslink = True,
)

nabe_test(
    name = "cxx_test",
    srcs = ["cxx_test.cc"],
)

# Scenes that need a job of their own, since they end it.
nabe_binary(
    name = "scenes",
    testonly = True,
    srcs = ["scenes.cc"],
    copts = [
        "-O1",
        "-Wpedantic",
    ],
    deps = ["//core/api"],
)

sh_test(
    name = "scenes_test",
    size = "small",
    timeout = "moderate",
    srcs = ["scenes_test.sh"],
    data = [
        ":scenes",
        "//net/fabric:libnabe-fabric.so",
    ],
)

sh_test(
    name = "header_test",
    size = "small",
    timeout = "moderate",
    srcs = ["header_test.sh"],
    data = [
        "scenes.cc",
        "//core/api:headers",
    ],
)

nabe_binary(
    name = "compare_bench",
    srcs = ["compare_bench.cc"],
    deps = ["//core/api"],
)
