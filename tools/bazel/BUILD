# Build rules. The offline/ folder holds the stand-ins that offline.bzl declares.
