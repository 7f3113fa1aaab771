# Every parser of outside input. For ten minutes:
#   bazel run //tests/fuzz:frames -- -seed=0 -runs=-1 -max_total_time=600 -verbosity=1
load("//tools/bazel:rules.bzl", "nabe_unit_test")
load(":fuzzer.bzl", "nabe_fuzz_test")

nabe_fuzz_test(
    name = "frames",
    parsers = [
        "core/link/packet.cc",
        "core/rma/run.cc",
        "core/rma/servers.cc",
    ],
    deps = [
        "//core/link:packet",
        "//core/rma:servers",
    ],
)

nabe_fuzz_test(
    name = "rendezvous",
    parsers = [
        "core/job/memory_request.cc",
        "core/job/heartbeat.cc",
        "core/launch/rendezvous/leader_server.cc",
    ],
    deps = ["//core/job"],
)

nabe_fuzz_test(
    name = "settings",
    parsers = [
        "core/config/ip_address.cc",
        "core/config/network_limits.cc",
        "core/config/quantity.cc",
        "core/config/settings.cc",
    ],
    deps = ["//core/config"],
)

nabe_unit_test(
    name = "parsers_test",
    tags = ["asan"],
    deps = [
        "//core/job",
        "//core/link:packet",
        "//core/rma:servers",
    ],
)
