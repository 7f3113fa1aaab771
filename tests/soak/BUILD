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

# One rank, because ThreadSanitizer cannot follow an ordering that passes through another process.
sh_test(
    name = "threads",
    size = "small",
    srcs = [":program"],
    args = [
        "1",
        "4",
    ],
    env = {
        "NABE_POLLING_THREADS": "1",
        "NABE_QUEUE_DEPTH": "2",
    },
    tags = ["tsan"],
)

sh_test(
    name = "mixed",
    size = "small",
    srcs = [":program"],
    args = [
        "1",
        "2",
    ],
    data = ["//net/fabric:libnabe-fabric.so"],
    env = {
        "GASNET_PSHM_NODES": "3",
        "GASNET_SUPERNODE_MAXSIZE": "2",
        "NABE_PLUGIN_PATH": "net/fabric",
    },
    tags = ["asan"],
)
