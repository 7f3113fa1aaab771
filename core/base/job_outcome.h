// How a job ends, as a word that all the ranks on a host share.
// It only moves from none to success to failure, and the first failure stands.
#pragma once

#include <atomic>
#include <optional>

#include "core/base/limits.h"
#include "pshm/doorbell.h"

namespace nabe {

struct JobOutcome {
  int status = 0;
  bool urgent = false;  // something broke, as opposed to a rank asking to exit
  bool operator==(const JobOutcome&) const = default;
};

// All zeros is undecided. A signal handler may use it.
struct SharedOutcome {
  static constexpr uint32_t kStatus = 0xff, kDecided = 1 << 8, kUrgent = 1 << 9;

  // Returns whether this is the job's first failure, which the caller then reports.
  bool decide(JobOutcome outcome, Rank by) {
    const uint32_t status = outcome.status & kStatus;
    const uint32_t urgent = outcome.urgent ? kUrgent : 0;
    uint32_t old = word.load();
    while (!word.compare_exchange_weak(old,
                                       (old & kStatus ? old : old | status) | kDecided | urgent)) {
    }
    const bool first_failure = (old & kStatus) == 0 && status != 0;
    if (first_failure) decided_by = by;
    if (old != word.load()) pshm::futex_wake_all(word);
    return first_failure;
  }

  std::optional<JobOutcome> get() const {
    const uint32_t bits = word.load();
    if (bits == 0) return std::nullopt;
    return JobOutcome{static_cast<int>(bits & kStatus), (bits & kUrgent) != 0};
  }

  std::atomic<uint32_t> word;
  std::atomic<Rank> decided_by;
};

}  // namespace nabe
