# The protocol of AM-2's endpoints: tags, bundles, and messages that return to their senders.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = ["//core/ops/am"],
)
