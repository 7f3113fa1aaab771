# Spin models of the protocols in pshm. Each needs `spin` and `cc` on the PATH.

[sh_test(
    name = model[:-len(".pml")] + "_test",
    size = "small",
    srcs = ["check.sh"],
    args = ["$(rootpath %s)" % model],
    data = [model] + glob(["*.inc"]),
) for model in glob(["*.pml"])]
