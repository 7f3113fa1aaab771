# Faults, bad input and ordinary programs' habits, under every launcher.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")

package(
    default_testonly = True,
    default_visibility = ["//tests/hosts:__pkg__"],
)

UNOPTIMISED = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

exports_files(["concurrently.sh"])

nabe_binary(
    name = "scenario_program",
    srcs = glob([
        "scenario/*.cc",
        "scenario/*.h",
    ]),
    copts = [
        "-DGASNET_PAR",
        "-O1",
    ],
    deps = ["//core/api"],
)

nabe_binary(
    name = "libnabe-future.so",
    srcs = ["future_plugin.cc"],
    linkshared = True,
)

nabe_binary(
    name = "libnabe-faulty.so",
    srcs = ["faulty_plugin.cc"],
    linkshared = True,
    deps = ["//net:plugin_header"],
)

nabe_library(
    name = "driver",
    srcs = [
        "expect.cc",
        "run.cc",
    ],
    hdrs = [
        "expect.h",
        "run.h",
    ],
    copts = UNOPTIMISED,
    data = [
        ":scenario_program",
        "//net:plugins",
    ],
    linkopts = [
        "-lgtest",
        "-lgtest_main",
    ],
    deps = ["//core/launch/supervisor"],
)

nabe_binary(
    name = "cases",
    srcs = [
        "departures_test.cc",
        "devices_test.cc",
        "endings_test.cc",
        "guest_test.cc",
        "setup_test.cc",
        "shapes.h",
        "sites_test.cc",
        "stops_test.cc",
    ],
    copts = UNOPTIMISED,
    deps = [":driver"],
)

sh_test(
    name = "faults",
    srcs = ["concurrently.sh"],
    args = ["$(location :cases)"],
    data = [
        "scenario/output.f90",
        ":cases",
        ":libnabe-faulty.so",
        ":libnabe-future.so",
        "//tests/device:libcuda.so.1",
        "//tools/nabe",
    ],
    tags = ["exclusive"],
)
