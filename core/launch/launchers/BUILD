# Recognising and joining a launcher that is not Nabe's.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    copts = ["-Os"],
    deps = [
        "//core/base",
        "//net/pmi:channel",
        "//net:loader",
    ],
)
