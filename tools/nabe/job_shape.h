// What -n and --neighborhood-size mean, for each command that starts a job.
#pragma once

#include <cstdlib>

#include "core/base/limits.h"
#include "core/base/quantity.h"
#include "tools/nabe/commands.h"

namespace nabe::command {

inline void require_room_on_one_host(uint32_t ranks) {
  if (ranks <= kMaxRanksPerHost) return;
  throw UsageError(
      format_text("-n puts %u ranks on one host; the most is %u", ranks, kMaxRanksPerHost));
}

// Through the setting, which the ranks read too.
inline void limit_neighborhoods(std::optional<uint32_t> size) {
  if (size) setenv("GASNET_SUPERNODE_MAXSIZE", std::to_string(*size).c_str(), 1);
}

}  // namespace nabe::command
