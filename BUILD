# Arrows point one way: tools -> core/api -> core -> pshm, net.

package_group(
    name = "inside_core",
    packages = [
        "//core/...",
        "//tests/fuzz",
    ],
)

package_group(
    name = "above_pshm",
    includes = [":inside_core"],
    packages = ["//tools/..."],
)
