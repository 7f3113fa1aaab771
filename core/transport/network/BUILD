# The transport between neighborhoods, over a network plugin.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    linkopts = ["-ltbb"],
    deps = [
        "//core/transport:contract",
        "//net:loader",
    ],
)
