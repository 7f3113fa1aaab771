# The Transport contract, and the choice of a transport for each peer.
load("//tools/bazel:rules.bzl", "nabe_library")

package(default_visibility = ["//core:may_use_transport"])

nabe_library(
    name = "contract",
    hdrs = [
        "message.h",
        "transport.h",
    ],
    deps = [
        "//core/directory",
        "//core/health",
        "//core/progress",
    ],
)

nabe_library(
    name = "transport",
    hdrs = ["transports.h"],
    deps = [
        "//core/transport/network",
        "//core/transport/shm",
    ],
)
