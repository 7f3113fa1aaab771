# For every network plugin: sharing a host's cards among its ranks, and their way to device memory.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "cards",
    srcs = [
        "card_setting.cc",
        "cards.cc",
        "topology.cc",
        "topology.h",
    ],
    hdrs = [
        "card_setting.h",
        "cards.h",
    ],
    linkopts = ["-lhwloc"],
    visibility = ["//net:__subpackages__"],
    deps = ["//net:plugin_header"],
)

nabe_unit_test(
    name = "cards_test",
    deps = [":cards"],
)

nabe_library(
    name = "device",
    hdrs = [
        "device_ranges.h",
        "gpudirect.h",
    ],
    visibility = ["//net:__subpackages__"],
)

nabe_unit_test(
    name = "device_test",
    deps = [":device"],
)
