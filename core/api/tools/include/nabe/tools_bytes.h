// Checksums and counts of zero bytes.
// Memory may have any alignment, and no byte outside the given range is touched.
#ifndef NABE_TOOLS_BYTES_H_
#define NABE_TOOLS_BYTES_H_

#include <stddef.h>
#include <stdint.h>

#include "tools_annotations.h"

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

// Detects accidents, not tampering.
uint64_t gasnett_checksum(const void* _bytes, int _size);

size_t gasnett_count0s(const void* _bytes, size_t _size);
size_t gasnett_count0s_copy(void* GASNETT_RESTRICT _to, const void* GASNETT_RESTRICT _from,
                            size_t _size);
int gasnett_count0s_uint32_t(uint32_t _word);
int gasnett_count0s_uint64_t(uint64_t _word);
int gasnett_count0s_uintptr_t(uintptr_t _word);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

#define gasnett_isLittleEndian() (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

#endif  // NABE_TOOLS_BYTES_H_
