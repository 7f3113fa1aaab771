// One rank's part in one collective.
#pragma once

#include <cstdint>

#include "core/ops/coll/reducer.h"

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

// Whose collective it is. The library's own never pair with the program's, or with each other's.
enum class Purpose : uint8_t {
  kProgram,
  kNamedBarrier,
  kStartUp,
  kAttach,
  kPublish,
  kSplit,
  kQuiesce,
  kFinalize,
  kNewHandler,
  kEndOfHandler
};

struct Request {
  Kind kind = Kind::kBarrier;
  uint32_t root = 0;
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  size_t size = 0;  // of what one member gives; in an all-to-all, to each member
  Reducer reducer = {};
  Purpose purpose = Purpose::kProgram;
  const char* name = nullptr;  // for `nabe status`, if the kind would mislead

  // Whether no member can finish it before all have begun it.
  bool needs_everyone() const { return kind != Kind::kBroadcast && kind != Kind::kReduceToOne; }
};

// To all, in place, for the library's own use.
inline Request reduction(std::span<uint64_t> values, nabe_op op, Purpose purpose,
                         const char* call) {
  auto* bytes = reinterpret_cast<std::byte*>(values.data());
  return {Kind::kReduceToAll,
          0,
          bytes,
          bytes,
          values.size_bytes(),
          Reducer(1U << NABE_U64, sizeof(uint64_t), 1U << op, nullptr, nullptr, call),
          purpose,
          call};
}

}  // namespace nabe::coll
