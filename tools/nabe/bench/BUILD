# What `nabe bench` times, written against standard GASNet-EX alone.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "bench",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    local_defines = ["GASNET_PAR"],
    visibility = [
        "//tests/command:__pkg__",
        "//tools/nabe:__pkg__",
    ],
    deps = ["//core/api"],
)
