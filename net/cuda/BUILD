# The device plugin over NVIDIA's driver. //tests/device checks it.
load("//net:plugin.bzl", "nabe_plugin")
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "driver",
    srcs = ["driver.cc"],
    hdrs = ["driver.h"],
    linkopts = ["-ldl"],
    visibility = ["//tests/device:__pkg__"],
)

nabe_plugin(
    name = "libnabe-cuda.so",
    srcs = ["table.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":driver",
        "//net:boundary",
    ],
)
