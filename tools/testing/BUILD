# The testing kit: multi-process GoogleTest programs, run over a list of job shapes.
load("//tools/bazel:rules.bzl", "nabe_library")
load(":nabe_test.bzl", "nabe_test")

exports_files([
    "nabe_test.bzl",
    "run-shape",
    "sample_cases.cc",
])

SOURCES = [
    "main.cc",
    "report.cc",
    "report.h",
]

# The CMake functions, and what they need in the folder `testing` beside them.
filegroup(
    name = "installed",
    srcs = SOURCES + [
        "NabeTesting.cmake",
        "run-shape",
    ],
    visibility = ["//tools/package:__pkg__"],
)

nabe_library(
    name = "main",
    testonly = True,
    srcs = SOURCES,
    copts = ["-O1"],
    linkopts = [
        "-lgmock",
        "-lgtest",
        "-pthread",
    ],
    local_defines = ["GASNET_PAR"],
    visibility = ["//visibility:public"],
    deps = ["//core/api"],
)

nabe_test(
    name = "sample",
    srcs = ["sample_cases.cc"],
    args = ["--gtest_filter=Passing.*"],
)

sh_test(
    name = "kit_test",
    size = "small",
    timeout = "moderate",
    srcs = ["kit_test.sh"],
    data = [
        "run-shape",
        ":sample_program",
        "//net/fabric:libnabe-fabric.so",
        "//tools/nabe",
    ],
)
