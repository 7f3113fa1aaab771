// Explains the death of a rank that could not speak for itself.
// It blames memory only if the kernel has killed for lack of it since the job began.
#pragma once

#include <string>

#include "core/base/machine.h"
#include "core/launch/host/host_state.h"

namespace nabe {

class DeathReport {
 public:
  // A clause to append to the report of a SIGKILL; it may be empty.
  std::string suspicion() const;
  // Fails the job for a rank that is no child of this process, so that its status is unknown.
  void report_loss(const HostState& host_state, const RankState& record) const;

 private:
  uint64_t earlier_kills_ = out_of_memory_kills();
};

}  // namespace nabe
