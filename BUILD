# Arrows point one way: tools -> core -> pshm, net. tools/bazel/layers.bzl has the order within core.

package_group(
    name = "above_pshm",
    packages = [
        "//core/...",
        "//tools/...",
    ],
)
