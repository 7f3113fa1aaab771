// How large a segment may be. Segments are backed lazily, so this is the only moment at which too
// large a one can be refused, instead of ending in an out-of-memory kill.
#pragma once

#include <optional>
#include <string>

#include "core/base/machine.h"
#include "core/base/quantity.h"

namespace nabe {

struct SegmentBudget {
  uint64_t host_memory = 0;
  uint32_t host_ranks = 1;
  std::optional<MemoryShare> setting;
  uint64_t mappable = UINT64_MAX;  // for each rank, under the neighbours' resource limits

  // What a rank is told that it may have; every rank on the host may take that much.
  uint64_t offer() const;
  // Why a segment is too large, given the total that the host's ranks ask for.
  std::optional<std::string> refusal(uint64_t size, uint64_t host_total) const;
};

// The largest segment that this process's limits allow each of its neighborhood's members.
// `file_size` is what their shared memory takes already.
uint64_t mappable_share(uint32_t members, uint64_t file_size);

}  // namespace nabe
