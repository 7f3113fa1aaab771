# The plugin that joins a job through PMI-1 or PMI-2.
load("//net:plugin.bzl", "nabe_plugin")
load("//tools/bazel:rules.bzl", "nabe_library")

filegroup(
    name = "plugins",
    srcs = [":libnabe-pmi.so"],
    visibility = ["//net:__pkg__"],
)

nabe_library(
    name = "channel",
    hdrs = ["channel.h"],
    visibility = ["//core/launch/launchers:__pkg__"],
)

# It runs only at start-up, where size matters more than speed.
SMALL = ["-Os"]

nabe_library(
    name = "stores",
    srcs = [
        "connection.cc",
        "dial.cc",
        "library.cc",
        "message.cc",
        "mpi.cc",
        "records.cc",
        "socket.cc",
        "wire.cc",
    ],
    hdrs = [
        "connection.h",
        "dial.h",
        "library.h",
        "message.h",
        "mpi.h",
        "records.h",
        "socket.h",
        "store.h",
        "text.h",
        "wire.h",
    ],
    copts = SMALL,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
)

nabe_plugin(
    name = "libnabe-pmi.so",
    srcs = ["table.cc"],
    copts = SMALL,
    visibility = ["//visibility:public"],
    deps = [
        ":channel",
        ":stores",
        "//net:boundary",
    ],
)
