include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../../../../include/@MAK@

# UPC++ takes smp to mean one neighborhood of ranks forked from one process. Nabe's jobs can have
# any shape under either name, and their ranks may be started separately.
GASNET_DEFINES += -DNABE_ANY_SHAPE -DUPCXX_UNIFORM_LOCAL_VTABLES=0

# The UPC++ of 2021 needs these under GCC 16. It counts on <cstdint> coming with other headers, and
# without the second flag a lambda that it deserializes can lose its captures.
GASNET_MISC_CXXCPPFLAGS += -include cstdint -fno-lifetime-dse
