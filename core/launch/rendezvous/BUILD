# How processes that Nabe did not start find each other and become a job.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    test_tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//core/launch/host",
        "//net:plugin_header",
    ],
)
