# How a process comes to be a rank of a job.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/launch/launchers",
        "//core/launch/rendezvous",
        "//core/launch/supervisor",
    ],
)
