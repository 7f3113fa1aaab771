# How processes become a job under a launcher that is not Nabe's.
load("//tools/bazel:rules.bzl", "nabe_library", "nabe_unit_test")

nabe_library(
    name = "signs",
    srcs = [
        "launchers.cc",
        "signs.cc",
    ],
    hdrs = [
        "launchers.h",
        "signs.h",
    ],
    copts = ["-Os"],
    deps = [
        "//core/job:supervisor",
        "//net/pmi:channel",
    ],
)

nabe_unit_test(
    name = "signs_test",
    copts = ["-O0"],
    deps = [":signs"],
)

nabe_library(
    name = "detection",
    srcs = ["detection.cc"],
    hdrs = ["detection.h"],
    visibility = [
        "//:above_pshm",
        "//tests/launchers:__pkg__",
    ],
    deps = [
        ":signs",
        "//net:loader",
        "//net/pmi:channel",
    ],
)
