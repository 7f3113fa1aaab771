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
  kAllToAll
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

}  // namespace nabe::coll
