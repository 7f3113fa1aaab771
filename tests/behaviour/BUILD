# What programs may rely on: one set of cases, run over job shapes and settings.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")
load("//tools/testing:nabe_test.bzl", "nabe_job_test", "nabe_test")

# Without it, each run draws other shapes, sizes and teams.
SEED = {"GTEST_RANDOM_SEED": "1"}

nabe_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    copts = ["-O1"],
    local_defines = ["GASNET_PAR"],
    visibility = ["//tests/device:__pkg__"],
    deps = ["//core/api"],
)

nabe_test(
    name = "behaviour",
    srcs = glob(["*_test.cc"]),
    env = SEED,
    shapes = [
        "1",
        "2",
        "5",
        "3x1",
        "2x2",
    ],
    visibility = ["//tests/hosts:__pkg__"],
    deps = [":fixture"],
)

# Past the 16 members that one flat step serves, and an odd number of neighborhoods with leaders.
nabe_job_test(
    name = "collectives",
    args = ["--gtest_filter=Collectives.*:Teams.*:Barriers.*"],
    env = SEED,
    program = ":behaviour_program",
    shapes = [
        "17",
        "3x2",
    ],
)

nabe_job_test(
    name = "many_ranks",
    args = ["--gtest_filter=" + ":".join([
        "Barriers.NoRankLeaves*",
        "Collectives.AnOperationThatDoesNotCommute*",
        "Collectives.FloatingPointSums*",
        "Rma.Gets*",
        "Teams.A*Split*",
        "Teams.Neighborhoods*",
    ])],
    env = SEED,
    program = ":behaviour_program",
    shapes = ["8x8"],
)

[nabe_job_test(
    name = "endpoint_networks_" + plugin,
    args = ["--gtest_filter=Segments.*"],
    env = dict(SEED, NABE_ENDPOINT_NETWORKS = "2", NABE_PLUGIN = plugin),
    program = ":behaviour_program",
    shapes = ["2x2"],
) for plugin in ["fabric", "ucx"]]

# Neighbours share the tables of teams, some of which are made beside unshared ones.
nabe_job_test(
    name = "large_teams",
    args = ["--gtest_filter=Collectives.*:Teams.*:Segments.*"],
    env = dict(SEED, NABE_SMALL_TEAM = "2"),
    program = ":behaviour_program",
    shapes = [
        "7",
        "3x3",
    ],
)

nabe_job_test(
    name = "short_queues",
    env = dict(SEED, NABE_QUEUE_DEPTH = "2"),
    program = ":behaviour_program",
    shapes = [
        "2",
        "2x2",
    ],
)

nabe_job_test(
    name = "polling_threads",
    env = dict(SEED, NABE_POLLING_THREADS = "1"),
    program = ":behaviour_program",
    shapes = ["2x2"],
)

nabe_job_test(
    name = "ucx",
    env = dict(SEED, NABE_PLUGIN = "ucx"),
    program = ":behaviour_program",
    shapes = [
        "3x1",
        "2x2",
    ],
)

[nabe_job_test(
    name = "forced_" + word.partition("=")[0],
    args = ["--gtest_filter=" + ":".join([
        "Messages.LongsLand*",
        "Progress.ARankThatComputes*",
        "Rma.AnImplicitPut*",
        "Rma.Gets*",
        "Rma.ASource*",
        "Segments.OneIn*",
        "Vis.APeerHears*",
    ])],
    env = dict(SEED, NABE_FABRIC_FORCE = word),
    program = ":behaviour_program",
    shapes = ["2x1"],
) for word in [
    "mr_local",
    "mr_endpoint",
    "virt_addr",
    "max_msg=4000",
    "eagain",
    "no_wait_fd",
]]

nabe_binary(
    name = "start_up_program",
    testonly = True,
    srcs = ["start_up.cc"],
    local_defines = ["GASNET_PAR"],
    deps = ["//core/api"],
)

nabe_job_test(
    name = "start_up",
    env = {"NABE_POLLING_THREADS": "1"},
    program = ":start_up_program",
    shapes = ["2x2"],
)
