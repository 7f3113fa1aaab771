# Device memory: one set of cases, on a strict stand-in for NVIDIA's driver and on the real one.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")
load("//tools/testing:nabe_test.bzl", "nabe_job_test", "nabe_test_program")

package(default_testonly = True)

nabe_library(
    name = "stand_in",
    hdrs = ["stand_in.h"],
    deps = ["//net/cuda:driver"],
)

nabe_binary(
    name = "libcuda.so.1",
    srcs = ["stand_in_driver.cc"],
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
    deps = [":stand_in"],
)

nabe_binary(
    name = "libnabe-card.so",
    srcs = ["stand_in_card.cc"],
    linkshared = True,
    deps = [
        ":stand_in",
        "//net:plugin_header",
    ],
)

nabe_test_program(
    name = "device_program",
    srcs = [
        "fixture.cc",
        "fixture.h",
    ] + glob(["*_test.cc"]),
    deps = [
        ":stand_in",
        "//tests/behaviour:fixture",
    ],
)

# Where there is no GPU, these skip every case.
nabe_job_test(
    name = "real_driver",
    env = {"GTEST_RANDOM_SEED": "1"},
    program = ":device_program",
    shapes = [
        "1",
        "2",
        "5",
        "3x1",
        "2x2",
    ],
)

# Each has its shapes, its settings, and whether the data is expected to take the usual routes.
[nabe_job_test(
    name = name,
    args = [] if usual_routes else ["--gtest_filter=-Routes.Neighbours*:Routes.ACopy*"],
    data = [
        ":libcuda.so.1",
        ":libnabe-card.so",
    ],
    env = dict(
        env,
        EXPECT_DEVICES = "1",
        GTEST_RANDOM_SEED = "1",
        LD_LIBRARY_PATH = "tests/device",
    ),
    program = ":device_program",
    shapes = shapes,
    # ThreadSanitizer cannot see an ordering that passes through another process.
    tags = {"polling_threads": ["asan"], "threads_of_one_rank": ["tsan"]}.get(name, []),
) for name, shapes, env, usual_routes in [
    ("device", ["1", "2", "5", "3x1", "2x2"], {}, True),
    ("polling_threads", ["2x2"], {"NABE_POLLING_THREADS": "1"}, True),
    ("threads_of_one_rank", ["1"], {"NABE_POLLING_THREADS": "2"}, True),
    ("short_queues", ["2x2"], {"NABE_QUEUE_DEPTH": "2"}, True),
    ("ucx", ["2x1"], {"NABE_PLUGIN": "ucx"}, True),
    ("card", ["2x2"], {"NABE_GPUDIRECT": "1", "NABE_PLUGIN": "card", "NABE_PLUGIN_PATH": "tests/device:net/cuda"}, True),
    ("indirect", ["2"], {"NABE_DEVICE_IPC": "no"}, False),
    ("refusals", ["2x2"], {"STAND_IN_REFUSES": "cuIpcOpenMemHandle_v2"}, False),
]]

nabe_job_test(
    name = "example",
    data = [":libcuda.so.1"],
    env = {"LD_LIBRARY_PATH": "tests/device"},
    program = "//tools/examples:device_ring",
    shapes = ["2x2"],
)
