# Who is where.
load("//tools/bazel:rules.bzl", "nabe_library")

nabe_library(
    name = "address_book",
    srcs = ["address_book.cc"],
    hdrs = ["address_book.h"],
    visibility = ["//:inside_core"],
    deps = [
        "//core/job",
        "//pshm:message",
    ],
)
