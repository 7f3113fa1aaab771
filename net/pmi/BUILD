# The plugin that joins a job through PMI-1 or PMI-2.
filegroup(
    name = "plugins",
    visibility = ["//net:__pkg__"],
)
