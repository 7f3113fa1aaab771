load("@nabe//tools/testing:nabe_test.bzl", "nabe_job_test", "nabe_test")

cc_binary(
    name = "halo",
    srcs = ["halo.cc"],
    copts = ["-std=c++23"],
    deps = ["@nabe//core/api"],
)

nabe_job_test(
    name = "halo_test",
    program = ":halo",
    shapes = [
        "4",
        "2x2",
    ],
)

nabe_test(
    name = "kit",
    srcs = ["@nabe//tools/testing:sample_cases.cc"],
    args = ["--gtest_filter=Passing.*"],
    shapes = ["2x2"],
)
