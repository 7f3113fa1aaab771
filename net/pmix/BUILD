# The plugin that joins a job started by mpirun, prterun or srun.
load("//net:plugin.bzl", "nabe_plugin")

HEADERS = [
    "pmix.h",
    "pmix_common.h",
    "pmix_deprecated.h",
    "pmix_version.h",
]

# Debian keeps these outside the compiler's search path, where Bazel lets no source look.
genrule(
    name = "find_headers",
    outs = ["include/" + header for header in HEADERS],
    cmd = """
        for folder in $$(pkg-config --variable=includedir pmix 2>/dev/null) \
                /usr/lib/*/pmix2/include /usr/include /usr/local/include; do
            [ -f $$folder/pmix.h ] || continue
            for out in $(OUTS); do
                if [ -f $$folder/$${out##*/} ]; then cat $$folder/$${out##*/}; fi >$$out
            done
            exit 0
        done
        echo "pmix.h was not found: install libpmix-dev" >&2
        exit 1
    """,
)

cc_library(
    name = "libpmix",
    hdrs = [":find_headers"],
    includes = ["include"],
    linkopts = ["-lpmix"],
)

nabe_plugin(
    name = "libnabe-pmix.so",
    srcs = ["table.cc"],
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
    deps = [
        ":libpmix",
        "//net:boundary",
    ],
)
