# Put, get, and the work that a rank does on its segment for others.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    linkopts = ["-ltbb"],
    deps = ["//core/ops/device"],
)
