# Nabe's own launcher, for one host.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = ["//core/launch/host"],
)
