# The Context, which builds and owns all the layers below.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/ops/am2",
        "//core/ops/atomic",
        "//core/ops/segment",
        "//core/ops/vis",
    ],
)
