# The nabe command. Under the names gasnetrun_smp and gasnetrun_ofi it takes GASNet's options.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")

package(default_visibility = ["//tests/command:__pkg__"])

# Only the benchmarks' kernels need speed, and -O2 doubles the time to compile.
QUICK = ["-Og"]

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
    deps = ["//core/base"],
)

nabe_library(
    name = "topology",
    srcs = ["topology.cc"],
    hdrs = ["topology.h"],
    copts = QUICK,
    linkopts = ["-lhwloc"],
    deps = [":text"],
)

nabe_library(
    name = "hosts",
    srcs = [
        "host_syntax.cc",
        "hosts.cc",
        "programs.cc",
        "spread.cc",
    ],
    hdrs = [
        "host_syntax.h",
        "hosts.h",
        "job_shape.h",
        "programs.h",
        "spread.h",
    ],
    copts = QUICK,
    deps = [
        ":text",
        "//core/launch/host",
    ],
)

nabe_library(
    name = "launch",
    srcs = [
        "handover.cc",
        "job_status.cc",
        "labels.cc",
        "launcher_options.cc",
        "linked_mpi.cc",
        "run.cc",
        "site_launcher.cc",
    ],
    hdrs = [
        "handover.h",
        "job_status.h",
        "labels.h",
        "launcher_options.h",
        "linked_mpi.h",
        "site_launcher.h",
    ],
    copts = QUICK,
    deps = [
        ":hosts",
        ":text",
        ":topology",
        "//core/launch/supervisor",
        "//core/launch/launchers",
        "//net:loader",
    ],
)

nabe_library(
    name = "device_bench",
    srcs = ["device_bench.cc"],
    hdrs = ["device_bench.h"],
    linkopts = ["-lfmt"],
    local_defines = ["GASNET_PAR"],
    deps = [
        "//core/ops/device",
        "//core/runtime",
        "//tools/nabe/bench",
    ],
)

nabe_library(
    name = "reports",
    srcs = [
        "bench_chart.cc",
        "bench_plan.cc",
        "bench_report.cc",
        "json.cc",
    ],
    hdrs = [
        "bench_plan.h",
        "bench_report.h",
        "doctor.h",
        "info.h",
        "json.h",
    ],
    copts = QUICK,
    deps = [
        ":device_bench",
        ":launch",
        "//tools/nabe/bench",
    ],
)

nabe_binary(
    name = "nabe",
    srcs = [
        "bench.cc",
        "client.h",
        "doctor.cc",
        "doctor_job.cc",
        "info.cc",
        "main.cc",
        "status.cc",
    ],
    copts = QUICK,
    local_defines = ["GASNET_PAR"],
    visibility = ["//visibility:public"],
    deps = [
        ":launch",
        ":reports",
        "//core/api",
        "//core/ops/device",
        "//core/runtime",
        "//net:loader",
    ],
)
