# Remote atomics.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/ops/rma",
        "//core/ops/team",
    ],
)
