# The transport between neighbours, over pshm.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/transport:contract",
        "//pshm:service_queue",
    ],
)
