# How processes that Nabe did not start find each other and become a job.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "rendezvous",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_pshm"],
    deps = [
        "//core/job:layout",
        "//core/job:supervisor",
        "//core/job:threads",
        "//net:plugin_header",
    ],
)

nabe_unit_test(
    name = "rendezvous_test",
    srcs = glob(["*_test.cc"]),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [":rendezvous"],
)
