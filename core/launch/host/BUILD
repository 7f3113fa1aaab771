# What the processes on one host share before they communicate.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = ["//core/base"],
)
