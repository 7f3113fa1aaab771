# The installed tree, as its clients see it. ./run tests the ways of getting that tree.

sh_test(
    name = "prefix_test",
    timeout = "long",
    srcs = ["prefix_test.sh"],
    args = ["$(rootpath //tools/package:tree)"],
    data = glob([
        "*.c",
        "*.h",
        "*.mak",
        "c*.sh",
    ]) + [
        "//tools/examples:mpi_host.c",
        "//tools/package:tree",
    ],
    tags = ["packaging"],
)
