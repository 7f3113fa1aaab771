"""Stand-ins for the repositories that Bazel downloads although a C++ build never uses them."""

_NAMES = ["bazel_skylib", "remote_coverage_tools", "rules_cc", "rules_java", "rules_python"]

def nabe_offline_repositories(folder = "tools/bazel/offline"):
    """Declares each stand-in, from `folder`."""
    for name in _NAMES:
        native.local_repository(name = name, path = folder + "/" + name)
