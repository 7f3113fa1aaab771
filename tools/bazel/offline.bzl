"""Stand-ins for the repositories that Bazel downloads although a C++ build never uses them."""

_NAMES = ["bazel_skylib", "remote_coverage_tools", "rules_cc", "rules_java", "rules_python"]

def _stand_in_impl(ctx):
    folder = ctx.path(ctx.attr._beside).dirname.get_child("offline").get_child(ctx.name)
    for entry in folder.readdir():
        ctx.symlink(entry, entry.basename)

_stand_in = repository_rule(
    implementation = _stand_in_impl,
    attrs = {"_beside": attr.label(default = Label("//tools/bazel:BUILD"))},
    local = True,
)

def nabe_offline_repositories():
    """Declares each stand-in, in Nabe's workspace or in one that uses Nabe."""
    for name in _NAMES:
        _stand_in(name = name)
