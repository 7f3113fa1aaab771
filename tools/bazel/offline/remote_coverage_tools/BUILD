[filegroup(
    name = name,
    srcs = ["unused"],
    visibility = ["//visibility:public"],
) for name in [
    "coverage_report_generator",
    "lcov_merger",
]]
