# Short programs to read and to start from. Each checks its own result.
load("//tools/bazel:rules.bzl", "nabe_binary")
load("//tools/testing:nabe_test.bzl", "nabe_job_test", "nabe_test")

# It is built with an MPI's compiler, against an installed Nabe.
exports_files(["mpi_host.c"])

[cc_binary(
    name = name,
    srcs = [name + ".c"],
    copts = [
        "-std=c23",
        "-Wall",
        "-Wextra",
    ],
    local_defines = ["GASNET_SEQ"],
    visibility = ["//visibility:public"],
    deps = ["//core/api"],
) for name in [
    "demo",
    "device_ring",
    "ring",
]]

nabe_binary(
    name = "halo",
    srcs = ["halo.cc"],
    deps = ["//core/api"],
)

sh_test(
    name = "demo_test",
    size = "small",
    srcs = ["demo_test.sh"],
    data = [
        ":demo",
        "//net/fabric:libnabe-fabric.so",
    ],
)

nabe_job_test(
    name = "ring_test",
    program = ":ring",
    shapes = [
        "1",
        "4",
        "2x2",
    ],
)

nabe_job_test(
    name = "halo_test",
    program = ":halo",
    shapes = [
        "1",
        "4",
        "2x2",
    ],
)

nabe_test(
    name = "hash_table_test",
    srcs = [
        "hash_table.h",
        "hash_table_test.cc",
    ],
    shapes = [
        "1",
        "4",
        "2x2",
    ],
)
