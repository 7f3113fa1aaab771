# A checksummed soak with tiny queues. For 30 minutes: bazel run //tests/soak -- 1800
load("//tools/bazel:rules.bzl", "nabe_binary")

nabe_binary(
    name = "program",
    testonly = True,
    srcs = ["soak.cc"],
    copts = ["-DGASNET_PAR"],
    deps = ["//core/api"],
)

sh_test(
    name = "soak",
    srcs = ["soak.sh"],
    args = [
        "$(location :program)",
        "$(location //net/fabric:libnabe-fabric.so)",
    ],
    data = [
        ":program",
        "//net/fabric:libnabe-fabric.so",
    ],
)
