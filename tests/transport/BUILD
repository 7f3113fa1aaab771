# One conformance suite for the Transport contract, over shared memory and each network plugin.
load("//tools/bazel:rules.bzl", "nabe_binary")
load("//tools/testing:nabe_test.bzl", "nabe_job_test")

nabe_binary(
    name = "conformance",
    testonly = True,
    srcs = ["conformance.cc"],
    copts = ["-O1"],
    linkopts = [
        "-lgmock",
        "-lgtest",
    ],
    deps = ["//core/transport"],
)

[nabe_job_test(
    name = name,
    env = dict(env, NABE_ENDPOINT_NETWORKS = "2"),
    program = ":conformance",
    shapes = [shape],
) for name, shape, env in [
    ("shm", "2", {}),
    ("fabric", "2x1", {"NABE_PLUGIN": "fabric"}),
    ("ucx", "2x1", {"NABE_PLUGIN": "ucx"}),
]]
