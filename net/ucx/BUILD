# The network plugin over UCX.
load("//net:plugin.bzl", "nabe_plugin")

nabe_plugin(
    name = "libnabe-ucx.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*test*"],
    ),
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
    deps = [
        "//net:boundary",
        "//net:process_state",
        "//net/cards",
    ],
)

filegroup(
    name = "plugins",
    srcs = [":libnabe-ucx.so"],
    visibility = ["//net:__pkg__"],
)
