// The active messages between two of these plugins. All but a packet start with a Header, and are
// dropped unless it has the receiver's random id, which only those who were given its address know.
#pragma once

#include <sys/random.h>

#include <cstdint>
#include <span>
#include <system_error>

namespace nabe::net::ucx {

using Bytes = std::span<const std::byte>;

enum class Message : unsigned {
  kPacket,      // Nabe's bytes
  kHello,       // the sender's address; the first message on every connection
  kWrite,       // one piece of a write, at `position` in it
  kRead,        // asks for a whole read
  kPiece,       // one piece of a read, at `position` in it
  kReceipts,    // an array of Receipt, which is empty in a probe
  kKeyRequest,  // asks how a card reaches the window
  kKey,         // a WindowFacts and a packed rkey, or nothing if a card does not
};

struct Header {
  uint64_t to = 0, from = 0;
  uint64_t window = 0;
  uint64_t offset = 0, size = 0;  // of the whole transfer
  uint64_t position = 0;
  uint64_t transfer = 0;  // the origin's name for it
};

// Bytes of a write that are in place, or bytes of a write or read that never will be.
struct Receipt {
  uint64_t transfer;
  uint64_t bytes : 63;
  uint64_t refused : 1;
};

struct WindowFacts {
  bool allows(uint64_t offset, uint64_t bytes, bool writing) const {
    return offset <= size && bytes <= size - offset && (writable || !writing);
  }

  uint64_t base, size, writable;
};

// The bits of a key's `origin`.
inline constexpr uint64_t kRegistered = 1;  // the window is registered with a card
inline constexpr uint64_t kOnDevice = 2;    // no message reaches it

// Names a network or a window.
inline uint64_t random_id() {
  uint64_t id = 0;
  if (getrandom(&id, sizeof id, 0) < 0) {
    throw std::system_error(errno, std::generic_category(), "getrandom");
  }
  return id;
}

}  // namespace nabe::net::ucx
