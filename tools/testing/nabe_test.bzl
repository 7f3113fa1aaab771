"""Multi-process tests, for Nabe's workspace or another. docs/testing.md is the manual."""

load("//tools/bazel:rules.bzl", "COPTS")

_SHAPES = ["1", "4", "2x1", "2x2"]
_NABE = str(Label("//tools/nabe:nabe"))
_PLUGINS = str(Label("//net:plugins"))

def nabe_job_test(
        name,
        program,
        shapes = _SHAPES,
        time_limit = 120,
        args = [],
        data = [],
        env = {},
        **kwargs):
    """Runs any program as a job: a test NAME_SHAPE for each shape, and a suite NAME of them all.

    Args:
      name: of the suite.
      program: the label of a binary, which passes by exiting with zero.
      shapes: "4" is four ranks in one neighborhood, and "AxB" is A neighborhoods of B ranks.
      time_limit: the seconds after which the job says who waited for whom, and is ended.
      args: for the program.
      data: files that it reads.
      env: variables for every rank.
      **kwargs: given to each test.
    """
    if not shapes:
        fail("%s needs at least one shape, such as \"4\" or \"2x2\"" % name)
    kwargs.setdefault("size", "small")
    kwargs.setdefault("timeout", "moderate" if time_limit < 290 else "eternal")
    for shape in shapes:
        native.sh_test(
            name = "%s_%s" % (name, shape),
            srcs = [str(Label("//tools/testing:run-shape"))],
            args = ["$(rootpath %s)" % _NABE, str(shape), str(time_limit), "$(rootpath %s)" % program] + args,
            data = [_NABE, _PLUGINS, program] + [item for item in data if item not in (_NABE, _PLUGINS)],
            env = dict({"NABE_TEST_PLUGINS": "$(rootpaths %s)" % _PLUGINS}, **env),
            **kwargs
        )
    native.test_suite(
        name = name,
        tests = ["%s_%s" % (name, shape) for shape in shapes],
        tags = [tag for tag in kwargs.get("tags", []) if tag == "manual"],
    )

def nabe_test_program(name, srcs, deps = [], copts = [], local_defines = [], **kwargs):
    """A GoogleTest program whose main joins the job, and runs each case on every rank."""
    native.cc_binary(
        name = name,
        testonly = True,
        srcs = srcs,
        deps = [str(Label("//tools/testing:main"))] + deps,
        copts = COPTS + ["-O1"] + copts,
        local_defines = ["GASNET_PAR"] + local_defines,
        **kwargs
    )

def nabe_test(name, srcs, deps = [], **kwargs):
    """Builds NAME_program from GoogleTest cases, and runs it as nabe_job_test does.

    Args:
      name: of the suite.
      srcs: the cases.
      deps: their libraries, besides Nabe and GoogleTest.
      **kwargs: copts, defines, local_defines, includes and linkopts go to the program, and the rest
        to nabe_job_test.
    """
    for_program = {
        key: kwargs.pop(key)
        for key in ["copts", "defines", "local_defines", "includes", "linkopts"]
        if key in kwargs
    }
    nabe_test_program(
        name + "_program",
        srcs,
        deps,
        tags = kwargs.get("tags", []),
        visibility = kwargs.get("visibility"),
        **for_program
    )
    nabe_job_test(name, ":%s_program" % name, **kwargs)
