# Messages and RMA between neighborhoods, over the network plugin.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "packet",
    srcs = ["packet.cc"],
    hdrs = ["packet.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/am:message",
        "//core/segment:directory",
    ],
)

nabe_library(
    name = "link",
    srcs = [
        "keeper.cc",
        "link.cc",
        "network.cc",
        "receive.cc",
        "sender.cc",
    ],
    hdrs = [
        "link.h",
        "network.h",
        "sender.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":packet",
        "//core/event",
        "//core/job",
        "//net:loader",
    ],
)
