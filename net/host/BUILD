# What every network plugin needs of its host: addresses, descriptors and lockable memory.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "host",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//net:__subpackages__"],
)
