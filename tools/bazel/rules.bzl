"""Nabe's C++ rules. Flags live here, not in .bazelrc, so that other workspaces get them too."""

COPTS = [
    "-std=c++23",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-semantic-interposition",
    "-fomit-frame-pointer",
    "-Wall",
    "-Wextra",
    "-Wshadow",
]

def nabe_library(name, copts = [], **kwargs):
    """A unit of the product."""
    native.cc_library(name = name, copts = COPTS + copts, linkstatic = True, **kwargs)

def nabe_binary(name, copts = [], **kwargs):
    """A program or shared object."""
    native.cc_binary(name = name, copts = COPTS + copts, **kwargs)

def nabe_unit_test(name, srcs = None, size = "small", copts = [], linkopts = [], **kwargs):
    """A single-process GoogleTest program, built from NAME.cc."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        size = size,
        copts = COPTS + ["-O1"] + copts,
        linkopts = ["-lgmock", "-lgtest", "-lgtest_main", "-pthread"] + linkopts,
        **kwargs
    )
