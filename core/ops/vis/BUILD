# Vector, indexed and strided RMA.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = ["//core/ops/am"],
)
