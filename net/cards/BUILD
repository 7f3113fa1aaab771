# Shares a host's network cards among its ranks, for every network plugin.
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
