# Jobs on two hosts made of network namespaces, and faults of the link between them.
load("//tools/bazel:rules.bzl", "nabe_binary")
load("//tools/testing:nabe_test.bzl", "nabe_job_test")

exports_files(
    [
        "remote-shell.sh",
        "two-hosts.sh",
    ],
    visibility = ["//tests:__subpackages__"],
)

nabe_binary(
    name = "cases",
    testonly = True,
    srcs = ["hosts_test.cc"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-lgmock"],
    deps = ["//tests/faults:driver"],
)

sh_test(
    name = "hosts",
    srcs = ["//tests/faults:concurrently.sh"],
    args = ["$(location :cases)"],
    data = [
        "remote-shell.sh",
        "two-hosts.sh",
        ":cases",
        "//tests/behaviour:behaviour_program",
        "//tools/nabe",
    ],
)

# As on a card under a low limit on locked memory: all data must travel in packets.
nabe_job_test(
    name = "unregistered",
    args = ["--gtest_filter=Collectives.*:Messages.Long*:Rma.*:Segments.*:Vis.*"],
    data = ["//tests/faults:libnabe-faulty.so"],
    env = {
        "FAULT": "unexposed",
        "FAULTY_PLUGIN": "net/fabric/libnabe-fabric.so",
        "GTEST_RANDOM_SEED": "1",
        "NABE_PLUGIN": "faulty",
        "NABE_PLUGIN_PATH": "tests/faults",
    },
    program = "//tests/behaviour:behaviour_program",
    shapes = [
        "3x1",
        "2x2",
    ],
)
