include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../../../../include/@MAK@

# UPC++ takes smp to mean one neighborhood of ranks forked from one process. Nabe's jobs can have
# any shape under either name, and their ranks may be started separately.
GASNET_DEFINES += -DNABE_ANY_SHAPE -DUPCXX_UNIFORM_LOCAL_VTABLES=0
