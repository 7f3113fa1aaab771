# Teams.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    linkopts = ["-ltbb"],
    deps = ["//core/ops/coll"],
)
