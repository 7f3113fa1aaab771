# The testing kit: multi-process GoogleTest programs, run over a list of job shapes.
load("//tools/bazel:rules.bzl", "nabe_library")
load(":nabe_test.bzl", "nabe_test")

exports_files([
    "nabe_test.bzl",
    "run-shape",
])

# Built by the CMake function in its user's project, against that project's GoogleTest.
filegroup(
    name = "sources",
    srcs = [
        "main.cc",
        "report.cc",
        "report.h",
    ],
    visibility = ["//visibility:public"],
)

nabe_library(
    name = "main",
    testonly = True,
    srcs = [":sources"],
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
