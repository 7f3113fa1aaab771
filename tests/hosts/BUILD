# Jobs on two hosts made of network namespaces, and faults of the link between them.
load("//tools/bazel:rules.bzl", "nabe_binary")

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
