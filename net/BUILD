# The plugin tables and their loader. Knows nothing of GASNet, of core or of pshm.
load("//tools/bazel:rules.bzl", "nabe_library")

PLUGINS = ["//net:__subpackages__"]

exports_files(
    ["exports.lds"],
    visibility = PLUGINS,
)

exports_files(["include/nabe/plugin.h"])

nabe_library(
    name = "plugin_header",
    hdrs = ["include/nabe/plugin.h"],
    includes = ["include"],
    visibility = ["//visibility:public"],
)

nabe_library(
    name = "boundary",
    hdrs = ["boundary.h"],
    visibility = PLUGINS,
    deps = [":plugin_header"],
)

nabe_library(
    name = "process_state",
    srcs = ["process_state.cc"],
    hdrs = ["process_state.h"],
    visibility = PLUGINS,
)

nabe_library(
    name = "loader",
    srcs = ["loader.cc"],
    hdrs = ["loader.h"],
    linkopts = ["-ldl"],
    visibility = PLUGINS + [
        "//core:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":plugin_header",
        ":process_state",
    ],
)
