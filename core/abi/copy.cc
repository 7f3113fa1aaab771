#include <nabe/abi.h>

#include <cstring>

void nabe_copy_bulk(void* to, const void* from, size_t bytes) {
  if (bytes != 0) std::memmove(to, from, bytes);
}
