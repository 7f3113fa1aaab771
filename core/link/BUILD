# Messages and RMA between neighborhoods, over the network plugin.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "packet",
    srcs = ["packet.cc"],
    hdrs = ["packet.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/am:message",
        "//core/job:fail",
    ],
)

nabe_library(
    name = "link",
    srcs = [
        "departures.cc",
        "inquiry.cc",
        "network_thread.cc",
        "link.cc",
        "network.cc",
        "offers.cc",
        "receive.cc",
        "sender.cc",
    ],
    hdrs = [
        "departures.h",
        "link.h",
        "network.h",
        "offers.h",
        "sender.h",
    ],
    visibility = ["//:inside_core"],
    deps = [
        ":packet",
        "//core/directory:address_book",
        "//core/event",
        "//core/job",
        "//core/segment:directory",
        "//net:loader",
    ],
)
