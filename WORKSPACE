workspace(name = "nabe")

load("//tools/bazel:offline.bzl", "nabe_offline_repositories")

nabe_offline_repositories()
