# The progress engine, events, the wait policy and polling threads.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/launch/host",
        "//pshm:mailbox",
    ],
)
