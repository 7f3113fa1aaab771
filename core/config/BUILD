# Settings, limits, and what the machine allows.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "config",
    srcs = [
        "environment.cc",
        "ip_address.cc",
        "machine.cc",
        "network_limits.cc",
        "per_job.cc",
        "quantity.cc",
        "settings.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//:above_pshm"],
)

nabe_unit_test(
    name = "config_test",
    srcs = glob(["*_test.cc"]),
    deps = [":config"],
)
