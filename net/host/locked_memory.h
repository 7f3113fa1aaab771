// The limit on memory that a card may pin, and the part of it that must stay free. A provider that
// cannot pin a buffer for a later connection answers "try again" for ever, so that never happens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace nabe::net {

inline constexpr size_t kUnlimited = SIZE_MAX;

// RLIMIT_MEMLOCK, or kUnlimited for a process that it does not bind.
size_t locked_memory_limit();

// Such as "the limit on locked memory is 8192 KiB (ulimit -l)". There must be a limit.
std::string describe_locked_memory_limit();

// Throws, naming the limit, unless `size` more bytes can be pinned and `reserve` more after them.
// `what` is the subject of the sentence.
void require_lockable(size_t size, size_t reserve, const char* what);

}  // namespace nabe::net
