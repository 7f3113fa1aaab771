"""A rule that does nothing."""

def bzl_library(**_kwargs):
    pass
