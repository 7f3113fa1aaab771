# Errors, settings, limits, the clock, and facts about the machine.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/base/abi",
        "//pshm:region",
        "//pshm:sync",
    ],
)
