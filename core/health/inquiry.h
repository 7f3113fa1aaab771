// What this rank has learnt about whether one rank in another neighborhood has left, and when to
// ask it again. A rank that has left stays until all have, and answers. Not thread-safe.
#pragma once

#include <map>
#include <optional>

#include "core/base/stopwatch.h"

namespace nabe {

class Inquiry {
 public:
  static constexpr std::chrono::milliseconds kBetweenQuestions{50};
  // Far longer than a packet that has been sent over loopback stays in the kernel.
  static constexpr std::chrono::milliseconds kDrainTime{100};

  // It travels as it is.
  struct Answer {
    uint32_t has_left;
    uint32_t job_is_ending;
    uint64_t collectives_begun;
  };

  // Once the rank has left: how many collectives it began on the team with that address.
  std::optional<uint64_t> known(uint32_t address) const {
    const auto found = begun_.find(address);
    return found == begun_.end() ? std::nullopt : std::optional(found->second);
  }

  // Whether to ask now. At most one question is unanswered at a time.
  bool may_ask(Clock::time_point now) {
    if (now < next_) return false;
    next_ = Clock::time_point::max();
    return true;
  }

  // Returns whether the answer settles the question. Until a job's outcome has arrived here too, a
  // departure that it caused would look like the program's mistake.
  bool take(uint32_t address, const Answer& answer, bool outcome_is_here, Clock::time_point now) {
    const bool settles = answer.has_left && (outcome_is_here || !answer.job_is_ending);
    next_ = settles ? now : now + kBetweenQuestions;
    if (settles) begun_[address] = answer.collectives_begun;
    return settles;
  }

  // Once its process has ended: whether its last packets have had time to come.
  bool has_drained(Clock::time_point now) {
    if (!drained_) drained_ = now + kDrainTime;
    return now > *drained_;
  }

 private:
  Clock::time_point next_;
  std::map<uint32_t, uint64_t> begun_;
  std::optional<Clock::time_point> drained_;
};

}  // namespace nabe
