# Every parser of outside input. For ten minutes:
#   bazel run //tests/fuzz:frames -- -seed=0 -runs=-1 -max_total_time=600 -verbosity=1
load("//tools/bazel:rules.bzl", "nabe_unit_test")
load(":fuzzer.bzl", "nabe_fuzz_test")

nabe_fuzz_test(
    name = "frames",
    parsers = [
        "core/transport/network/packet.cc",
        "core/ops/rma/run.cc",
        "core/ops/rma/servers.cc",
    ],
    deps = [
        "//core/transport/network",
        "//core/ops/rma",
    ],
)

nabe_fuzz_test(
    name = "rendezvous",
    parsers = [
        "core/launch/host/memory_request.cc",
        "core/health/heartbeat.cc",
        "core/launch/rendezvous/leader_server.cc",
    ],
    deps = ["//core/health"],
)

nabe_fuzz_test(
    name = "settings",
    parsers = [
        "core/base/ip_address.cc",
        "core/base/network_limits.cc",
        "core/base/quantity.cc",
        "core/base/settings.cc",
    ],
    deps = ["//core/base"],
)

nabe_unit_test(
    name = "parsers_test",
    tags = ["asan"],
    deps = [
        "//core/health",
        "//core/transport/network",
        "//core/ops/rma",
    ],
)
