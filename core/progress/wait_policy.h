// How a waiting thread spends its time between polls: it spins, then yields, then sleeps. This
// class only decides; the engine reads the clock and acts. Times are in nanoseconds. Any thread may
// call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/observed.h"

namespace nabe {

// One wait's progress. It starts as zeros.
struct [[gnu::may_alias]] Wait {
  uint32_t spins;  // polls that have found nothing, since the last that found work
  uint32_t yields;
  uint32_t lag;     // pause instructions before the next poll
  uint32_t ticket;  // from the doorbell, for the next sleep
  int64_t since;    // its first yield
};

class WaitPolicy {
 public:
  // Some tens of microseconds: longer than a round trip, also over a fast network.
  static constexpr uint32_t kSpins = 1024;
  // The first spins have no pause instruction, which would delay a reply.
  static constexpr uint32_t kEagerSpins = 256;
  // On a crowded host, for a collective that waits only for ranks on other CPUs.
  static constexpr uint32_t kCrowdedSpins = 128;
  // A wait yields at least this often before it sleeps, however long each yield takes.
  static constexpr uint32_t kLeastYields = 4;
  // Waking a sleeper takes tens of microseconds, which is little beside a wait of this length.
  static constexpr int64_t kYieldTime = 1'000'000;
  static constexpr int64_t kPoliteYieldTime = 20'000;  // under GASNET_WAIT_BLOCK
  // About what each further rank on a CPU adds to a yield, if that rank only waits too.
  static constexpr int64_t kTurnOfWaitingRank = 20'000;
  // A longer yield has gone to a thread that computes, which keeps the CPU for its time slice.
  static constexpr int64_t kLongestFairYield = 700'000;
  // A plain put wakes nobody, so a sleeper must look again by itself.
  static constexpr int64_t kShortestSleep = 100'000;
  static constexpr int64_t kLongestSleep = 4'000'000;  // for each rank that shares a CPU
  static constexpr int64_t kLongestCrowdedSleep = 100'000'000;

  // How many threads poll on this host, and how many CPUs they have.
  void set_crowding(unsigned threads, unsigned cpus) {
    crowded_ = threads > cpus;
    sharers_ = (threads + cpus - 1) / cpus;
    set_alone(!crowded_);
  }
  // Whether no other rank is awake on this CPU. Spinning would only keep such a rank waiting.
  void set_alone(bool alone) { spins_ = alone ? kSpins : 0; }
  void set_polite(bool polite) { polite_ = polite; }

  bool crowded() const { return crowded_; }
  uint32_t spins() const { return spins_; }
  uint32_t eager_spins() const { return std::min<uint32_t>(spins_, kEagerSpins); }

  // After a poll that handled `messages`. Right behind the sender of a stream, a reader would take
  // each cache line away before it is written; after a long batch it is far enough behind.
  static void note_work(Wait& wait, unsigned messages) {
    constexpr uint32_t kLag = 48, kLongBatch = 128;
    wait.spins = wait.yields = 0;
    if (messages > 1 && messages < kLongBatch) wait.lag = kLag;
  }

  // For a wait that has finished spinning: whether it now sleeps, or else yields.
  bool sleeps(Wait& wait, int64_t now) {
    wait.spins = kSpins;
    if (wait.yields == 0) {
      wait.since = now;
      wait.ticket = 0;
      if (now < rivalled_until_) rivalled_waits_ += 1;
    }
    wait.yields = std::min(wait.yields + 1, kLeastYields);
    const int64_t patience = polite_
                                 ? kPoliteYieldTime
                                 : kYieldTime + (sharers_ - 1) * kLeastYields * kTurnOfWaitingRank;
    return now < rivalled_until_ || (wait.yields == kLeastYields && now - wait.since > patience);
  }

  // A quarter of the time waited, so that a put is seen not much later than it came.
  int64_t sleep_time(const Wait& wait, int64_t now) const {
    return std::clamp((now - wait.since) / 4, kShortestSleep,
                      std::min(kLongestSleep * sharers_, kLongestCrowdedSleep));
  }

  // A sleeper that is woken runs at once, whereas a yield to a thread that computes lasts its whole
  // time slice. While such yields recur, waits sleep instead, for twice as long each time that they
  // have gained by it.
  void note_yield(int64_t start, int64_t length) {
    const int64_t longest_fair = kLongestFairYield + sharers_ * kTurnOfWaitingRank;
    if (length <= longest_fair) return;
    const bool recurs = start - rivalled_until_ < longest_fair;
    // Waits for ranks that compute are long in any case, and soon after there may be many short
    // ones.
    const bool gained = rivalled_waits_ * length > rival_memory_;
    rival_memory_ =
        recurs ? std::min((gained ? 2 * rival_memory_ : 0) + length, kLongestCrowdedSleep) : 0;
    rivalled_waits_ = 0;
    rivalled_until_ = start + length + rival_memory_;
  }

  // A program's own polls that find nothing are a wait too, so some of them yield.
  bool yields_at(uint64_t idle_polls) const {
    return (idle_polls & (spins_ != 0 ? 8191 : 63)) == 0;
  }

  // Between looks at which CPUs the neighbours are on. A look reads a line of each of the
  // `members`.
  uint32_t yields_per_review(uint32_t members) const { return spins_ != 0 ? 1 : 32 + members; }

  // For a thread that only sends, and has sent `sent` messages in `elapsed`. Replies often free
  // what it is about to allocate again, so they must not wait for long; but a look at the network
  // is a system call.
  static uint64_t sends_until_poll(uint64_t sent, uint64_t elapsed, bool networked) {
    return std::clamp<uint64_t>(sent * (networked ? 32'000 : 2'000) / (elapsed + 1), 1, 128);
  }

 private:
  Observed<uint32_t> spins_;
  bool crowded_ = false;
  Observed<bool> polite_;
  int64_t sharers_ = 1;  // of each CPU
  Observed<int64_t> rivalled_until_, rival_memory_, rivalled_waits_;
};

}  // namespace nabe
