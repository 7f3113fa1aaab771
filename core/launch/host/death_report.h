// Explains the death of a rank that could not speak for itself.
// It blames memory only if the kernel has killed for lack of it since the job began.
#pragma once

#include <string>

#include "core/base/fail.h"
#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/host/host_state.h"

namespace nabe {

class DeathReport {
 public:
  // A clause to append to the report of a SIGKILL; it may be empty.
  std::string suspicion() const {
    if (out_of_memory_kills() <= earlier_kills_) return "";
    const MemoryLimit limit = memory_limit();
    return "; most likely it ran out of memory: the limit is " + format_bytes(limit.bytes) +
           ", from " + limit.source;
  }
  // Fails the job for a rank that is no child of this process, so that its status is unknown.
  void report_loss(const HostState& host_state, const RankState& record) const {
    if (!host_state.decide({1, true}, record.rank)) return;
    print_line(format_text("rank %u (pid %d on %s) was killed, or left through _exit or exec%s",
                           record.rank.load(), record.pid.load(), host_name().c_str(),
                           suspicion().c_str()));
  }

 private:
  uint64_t earlier_kills_ = out_of_memory_kills();
};

}  // namespace nabe
