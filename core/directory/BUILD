# Who is where: ranks, their segments and their network addresses.
load("//tools/bazel:layers.bzl", "nabe_part")

nabe_part(
    deps = [
        "//core/launch",
        "//pshm:message",
    ],
)
