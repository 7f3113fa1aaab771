"""libFuzzer tests. Clang compiles the parsers again, with coverage and the sanitizers."""

_Sources = provider("Every source of a library and of what it uses.", fields = ["files"])

def _collect(_target, ctx):
    return [_Sources(files = depset(
        getattr(ctx.rule.files, "srcs", []),
        transitive = [dep[_Sources].files for dep in getattr(ctx.rule.attr, "deps", [])],
    ))]

_sources = aspect(_collect, attr_aspects = ["deps"])

def _fuzzer(ctx):
    info = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    every = depset(transitive = [dep[_Sources].files for dep in ctx.attr.deps]).to_list()
    sources = [ctx.file.src] + [file for file in every if file.path in ctx.attr.parsers]
    if len(sources) != 1 + len(ctx.attr.parsers):
        fail("not all of %s are sources of the deps" % ctx.attr.parsers)
    archives = [
        library.pic_static_library or library.static_library
        for linked in info.linking_context.linker_inputs.to_list()
        for library in linked.libraries
    ]
    program = ctx.actions.declare_file(ctx.label.name)
    arguments = ctx.actions.args()
    arguments.add_all(["-std=c++23", "-O1", "-gline-tables-only", "-I.", "-o", program])
    arguments.add_all(["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"])
    arguments.add_all(info.compilation_context.system_includes, before_each = "-isystem")
    arguments.add_all(sources + ["-Wl,--start-group"] + archives + ["-Wl,--end-group"])
    ctx.actions.run_shell(
        command = 'clang++-22 "$@"',
        arguments = [arguments],
        inputs = depset(sources + archives, transitive = [info.compilation_context.headers]),
        outputs = [program],
        use_default_shell_env = True,
    )
    return [DefaultInfo(executable = program)]

_fuzzer_test = rule(
    _fuzzer,
    attrs = {
        "src": attr.label(allow_single_file = [".cc"]),
        "parsers": attr.string_list(),
        "deps": attr.label_list(aspects = [_sources], providers = [CcInfo]),
    },
    test = True,
)

def nabe_fuzz_test(name, parsers, deps):
    """Runs NAME.cc briefly, from a fixed seed. `parsers` are the paths of the sources under test."""
    _fuzzer_test(
        name = name,
        src = name + ".cc",
        parsers = parsers,
        deps = deps,
        size = "small",
        args = ["-seed=1", "-runs=20000", "-max_len=512", "-use_value_profile=1", "-verbosity=0"],
    )
