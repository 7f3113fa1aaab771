// A network plugin from a later release. A table begins with its version, and nothing else is read.
#include <cstdint>

extern "C" [[gnu::visibility("default")]] const uint32_t nabe_net_table = 99;
