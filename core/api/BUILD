# Every front, as one library. Its user may define GASNET_SEQ; the default is GASNET_PAR.

cc_library(
    name = "api",
    visibility = ["//visibility:public"],
    deps = [
        "//core/api/am2",
        "//core/api/cxx",
        "//core/api/gasnet1",
        "//core/api/gex",
        "//core/api/join",
        "//core/api/layout",
        "//core/api/tools",
    ],
)

filegroup(
    name = "headers",
    srcs = [
        "//core/base/abi:headers",
        "//core/api/am2:headers",
        "//core/api/cxx:headers",
        "//core/api/gasnet1:headers",
        "//core/api/gex:headers",
        "//core/api/join:headers",
        "//core/api/layout:headers",
        "//core/api/tools:headers",
    ],
    visibility = ["//:above_pshm"],
)
