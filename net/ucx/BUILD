# The network plugin over UCX.
filegroup(
    name = "plugins",
    visibility = ["//net:__pkg__"],
)
