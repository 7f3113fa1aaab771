# The network plugin over libfabric.
load("//net:plugin.bzl", "nabe_plugin")

nabe_plugin(
    name = "libnabe-fabric.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*test*"],
    ),
    linkopts = ["-lfabric"],
    visibility = ["//visibility:public"],
    deps = [
        "//net:boundary",
        "//net:process_state",
    ],
)
