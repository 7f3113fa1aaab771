"""A static library that holds its dependencies too, which cc_library does not give."""

def _archives(targets):
    inputs = depset(transitive = [t[CcInfo].linking_context.linker_inputs for t in targets])
    return [
        library.pic_static_library or library.static_library
        for linker_input in inputs.to_list()
        for library in linker_input.libraries
    ]

def _nabe_archive(ctx):
    others = _archives(ctx.attr.without)
    members = [archive for archive in _archives(ctx.attr.deps) if archive not in others]
    out = ctx.actions.declare_file(ctx.label.name + ".a")
    script = ["create " + out.path] + ["addlib " + m.path for m in members] + ["save", "end"]
    ctx.actions.run_shell(
        inputs = members,
        outputs = [out],
        command = "printf '%s\\n' \"$@\" | ar -DM",
        arguments = script,
        mnemonic = "MergeArchives",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([out]))]

nabe_archive = rule(
    implementation = _nabe_archive,
    doc = "NAME.a, with every object of `deps` that is not also one of `without`.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "without": attr.label_list(providers = [CcInfo]),
    },
)
