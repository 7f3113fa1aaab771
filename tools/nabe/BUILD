# The nabe command. Under the names gasnetrun_smp and gasnetrun_ofi it takes GASNet's options.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")

# Nothing outside the benchmarks' kernels needs speed, and -O2 doubles the time to compile.
QUICK = ["-O1"]

nabe_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = [
        "commands.h",
        "install.h",
        "text.h",
    ],
    copts = QUICK,
    linkopts = ["-lfmt"],
)

nabe_library(
    name = "launch",
    srcs = [
        "handover.cc",
        "job_status.cc",
        "labels.cc",
        "run.cc",
        "topology.cc",
    ],
    hdrs = [
        "handover.h",
        "job_status.h",
        "labels.h",
        "topology.h",
    ],
    copts = QUICK,
    linkopts = ["-lhwloc"],
    deps = [
        ":text",
        "//core/job:supervisor",
    ],
)

nabe_binary(
    name = "nabe",
    srcs = [
        "json.cc",
        "json.h",
        "main.cc",
        "status.cc",
    ],
    copts = ["-Og"],
    visibility = ["//visibility:public"],
    deps = [":launch"],
)
