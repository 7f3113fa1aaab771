# The contract of nabe/plugin.h, checked over every usable provider of a network plugin.
load("//tools/bazel:rules.bzl", "nabe_binary", "nabe_library")

PLUGINS = [
    "fabric",
    "ucx",
]

nabe_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    copts = ["-O1"],
    visibility = ["//net:__subpackages__"],
    linkopts = ["-ldl"],
    deps = ["//net:loader"],
)

# By hand, and on a card if NABE_TEST_IP is one of the host's addresses:
#   NABE_PLUGIN=ucx NABE_PLUGIN_PATH=PREFIX/lib NABE_TEST_IP=192.0.2.1 suite
nabe_binary(
    name = "suite",
    testonly = True,
    srcs = ["fixture.h"] + glob(["*_test.cc"]),
    copts = ["-O1"],
    linkopts = [
        "-lgmock",
        "-lgtest",
        "-lgtest_main",
        "-pthread",
    ],
    visibility = ["//visibility:public"],
    deps = [":support"],
)

[sh_test(
    name = plugin,
    size = "small",
    timeout = "moderate",
    srcs = [":suite"],
    data = ["//net/%s:libnabe-%s.so" % (plugin, plugin)],
    env = {"NABE_PLUGIN": plugin},
) for plugin in PLUGINS]

# As for a job across hosts, at an address that is not the host's first.
[sh_test(
    name = plugin + "_across_hosts",
    size = "small",
    timeout = "moderate",
    srcs = ["own-network.sh"],
    args = [
        "$(rootpath :suite)",
        "--gtest_filter=Surveying.*:Opening.*",
    ],
    data = [
        ":suite",
        "//net/%s:libnabe-%s.so" % (plugin, plugin),
    ],
    env = {"NABE_PLUGIN": plugin},
) for plugin in PLUGINS]

# The paths that hardware needs.
[sh_test(
    name = "fabric_forced_" + ("all" if "," in words else words.partition("=")[0]),
    size = "small",
    timeout = "moderate",
    srcs = [":suite"],
    args = ["--gtest_filter=Traffic.*"],
    data = ["//net/fabric:libnabe-fabric.so"],
    env = {"NABE_FABRIC_FORCE": words},
) for words in [
    "mr_local",
    "mr_endpoint",
    "virt_addr",
    "max_msg=1000",
    "eagain",
    "no_wait_fd",
    "mr_local,mr_endpoint,virt_addr,max_msg=1000,eagain",
]]
