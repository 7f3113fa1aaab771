// One rank's part in one collective.
#pragma once

#include <cstdint>

#include "core/coll/reducer.h"

namespace nabe::coll {

enum class Kind : uint8_t {
  kBarrier,
  kBroadcast,
  kReduceToOne,
  kReduceToAll,
  kAllGather,
  kAllToAll,
  // An all-gather into memory that each neighborhood shares, so that only its leader writes.
  kSharedGather,
  // An all-gather among the members of each neighborhood.
  kLocalGather
};

struct Request {
  Kind kind = Kind::kBarrier;
  uint32_t root = 0;
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  size_t size = 0;  // of what one member gives; in an all-to-all, to each member
  Reducer reducer = {};
  const char* name = nullptr;  // for `nabe status`, if the kind would mislead
};

// To all, in place, for the library's own use.
inline Request reduction(std::span<uint64_t> values, nabe_op op, const char* call) {
  auto* bytes = reinterpret_cast<std::byte*>(values.data());
  return {Kind::kReduceToAll,
          0,
          bytes,
          bytes,
          values.size_bytes(),
          Reducer(1U << NABE_U64, sizeof(uint64_t), 1U << op, nullptr, nullptr, call),
          call};
}

}  // namespace nabe::coll
