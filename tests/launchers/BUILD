# Jobs under Debian's MPICH and Open MPI, and under stand-ins for the launchers that it lacks.
load("//tools/bazel:rules.bzl", "nabe_binary")

QUICK = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

[
    nabe_binary(
        name = name,
        testonly = True,
        srcs = ["probe.cc"],
        linkopts = linkopts,
        local_defines = ["GASNET_PAR"] + defines,
        deps = ["//core/api"],
    )
    for name, defines, linkopts in [
        ("probe", [], []),
        ("probe-mpich", ["WITH_MPICH"], ["-lmpich"]),
        ("probe-open-mpi", ["WITH_OPEN_MPI"], ["-l:libmpi.so.40"]),
    ]
]

nabe_binary(
    name = "records",
    testonly = True,
    srcs = ["records.cc"],
    deps = ["//core/launch/launchers"],
)

nabe_binary(
    name = "stand_in_srun",
    testonly = True,
    srcs = ["stand_in_srun.cc"],
    copts = QUICK,
    linkopts = ["-pthread"],
)

[
    nabe_binary(
        name = maker + "s.so",
        testonly = True,
        srcs = ["stand_in_library.cc"],
        linkshared = True,
        local_defines = [maker.upper()],
    )
    for maker in [
        "cray",
        "slurm",
    ]
]

nabe_binary(
    name = "cases",
    testonly = True,
    srcs = ["launchers_test.cc"],
    copts = QUICK,
    linkopts = [
        "-lgmock",
        "-lgtest",
        "-lgtest_main",
        "-pthread",
    ],
    deps = ["//tests/command:shell"],
)

INSTALLED = [
    ":probe",
    ":probe-mpich",
    ":probe-open-mpi",
    ":records",
    ":stand_in_srun",
    "//net:plugins",
    "//tools/nabe",
]

sh_test(
    name = "launchers",
    srcs = ["run.sh"],
    args = ["$(location :cases)"],
    data = INSTALLED + [
        ":cases",
        ":crays.so",
        ":slurms.so",
        "//tests/hosts:remote-shell.sh",
        "//tests/hosts:two-hosts.sh",
    ],
    env = {"SCRATCH_INSTALL": " ".join(["$(rootpaths %s)" % target for target in INSTALLED])},
)
