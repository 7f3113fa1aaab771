# Settings, limits, and what the machine allows.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "config",
    srcs = [
        "machine.cc",
        "quantity.cc",
        "settings.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//:above_pshm"],
)

nabe_unit_test(
    name = "config_test",
    deps = [":config"],
)
