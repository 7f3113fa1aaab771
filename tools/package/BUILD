# The installed tree, as one tar file. `tools/dev install` unpacks it, and `package` wraps it.
load("//tools/bazel:archive.bzl", "nabe_archive")
load("//tools/bazel:rules.bzl", "nabe_binary")

# The install tests check that the library reports the same.
VERSION = "0.3.1"

# Programs hold inlined parts of the library, so each minor release has a SONAME of its own.
SONAME = "libnabe.so." + VERSION.rpartition(".")[0]

nabe_archive(
    name = "libnabe",
    deps = ["//core/api"],
)

nabe_binary(
    name = SONAME,
    linkopts = [
        "-Wl,-soname," + SONAME,
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        "//core/api",
    ],
)

CONTENTS = [
    SONAME,
    ":libnabe",
    "//core/api:headers",
    "//net:headers",
    "//net:plugins",
    "//tools/nabe",
    "//tools/testing:installed",
]

genrule(
    name = "tree",
    srcs = CONTENTS + glob([
        "templates/*",
        "upcxx/*",
    ]),
    outs = ["nabe.tar"],
    cmd = "$(location assemble.sh) $@ %s $(CC) $(SRCS)" % VERSION,
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    tools = ["assemble.sh"],
    visibility = ["//tests/install:__pkg__"],
)
