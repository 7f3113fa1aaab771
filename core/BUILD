load("//tools/bazel:layers.bzl", "layer_groups")

layer_groups()
