# The plugin tables and their loader. Knows nothing of GASNet, of core or of pshm.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library", "nabe_unit_test")
load(":plugin.bzl", "nabe_plugin")

PLUGINS = ["//net:__subpackages__"]

exports_files(
    ["exports.lds"],
    visibility = PLUGINS,
)

filegroup(
    name = "headers",
    srcs = glob(["include/nabe/*.h"]),
    visibility = ["//tools/package:__pkg__"],
)

# Every plugin that is installed.
filegroup(
    name = "plugins",
    srcs = [
        "//net/cuda:libnabe-cuda.so",
        "//net/fabric:libnabe-fabric.so",
        "//net/pmi:plugins",
        "//net/pmix:libnabe-pmix.so",
        "//net/ucx:plugins",
    ],
    visibility = ["//visibility:public"],
)

nabe_library(
    name = "plugin_header",
    hdrs = [":headers"],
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
    linkopts = [
        "-ldl",
        "-pthread",
    ],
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

nabe_plugin(
    name = "libnabe-fake.so",
    testonly = True,
    srcs = ["fake_plugin.cc"],
)

nabe_plugin(
    name = "libnabe-future.so",
    testonly = True,
    srcs = ["fake_plugin.cc"],
    copts = ["-DFAKE_VERSION=99"],
)

# The library has a DT_RPATH, and the test a DT_RUNPATH.
nabe_binary(
    name = "libfake.so",
    testonly = True,
    srcs = ["fake_library.cc"],
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/of-library"],
    linkshared = True,
    deps = [":loader"],
)

nabe_unit_test(
    name = "loader_test",
    data = [
        ":libfake.so",
        ":libnabe-fake.so",
        ":libnabe-future.so",
        "//net/pmix:libnabe-pmix.so",
    ],
    linkopts = ["-Wl,--enable-new-dtags,-rpath,$${ORIGIN}/of-program"],
    deps = [":loader"],
)
