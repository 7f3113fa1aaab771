#include "core/launch/host/death_report.h"

#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe {

std::string DeathReport::suspicion() const {
  if (out_of_memory_kills() <= earlier_kills_) return "";
  const MemoryLimit limit = memory_limit();
  return "; most likely it ran out of memory: the limit is " + format_bytes(limit.bytes) +
         ", from " + limit.source;
}

void DeathReport::report_loss(const HostState& host_state, const RankState& record) const {
  if (!host_state.decide({1, true}, record.rank)) return;
  print_line(format_text("rank %u (pid %d on %s) was killed, or left through _exit or exec%s",
                         record.rank.load(), record.pid.load(), host_name().c_str(),
                         suspicion().c_str()));
}

}  // namespace nabe
