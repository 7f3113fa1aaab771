# Noticing a failure or a hang, and ending the job.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = ["//core/launch"],
)
