// How a waiting thread spends its time between polls: it spins, then yields, then sleeps. With a
// CPU to itself, it sees its event within 1 us plus 0.2% of the time that it has waited. This class
// only decides; the engine reads the clock and acts. Times are in nanoseconds. Any thread may call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/observed.h"

namespace nabe {

// One wait's progress. It starts as zeros.
struct [[gnu::may_alias]] Wait {
  static constexpr uint32_t kAside = UINT32_MAX;

  uint32_t spins;  // polls that have found nothing, since the last that found work
  uint32_t yields;
  uint32_t lag;       // pause instructions before the next poll, or kAside for no poll at all
  uint32_t ticket;    // from the doorbell, for the next sleep
  int64_t since;      // its first yield
  int64_t next_look;  // at whether CPUs are short; zero once it has chosen to sleep
};

enum class Rest {
  kYield,
  kSleep,       // until a sender rings
  kStandAside,  // for a time, and without polling: another thread is doing that
};

// Why the CPU may be needed for something else.
enum class Shortage {
  kNone,
  kOnHost,    // threads that have work could use every CPU of the host
  kInJob,     // or every CPU that the job has
  kExchange,  // neighbours are trading messages, and take turns with this rank
};

// The process's other threads.
struct Company {
  unsigned resting;  // how many are yielding or asleep in a wait
  uint32_t work;     // changes whenever a poll of any thread has done something
};

class WaitPolicy {
 public:
  // Some tens of microseconds: longer than a round trip, also over a fast network.
  static constexpr uint32_t kSpins = 1024;
  // The first spins have no pause instruction, which would delay a reply.
  static constexpr uint32_t kEagerSpins = 256;
  // A look at the network, which takes the place of that instruction, lasts about this many spins.
  static constexpr uint32_t kSpinsPerLook = 16;
  // On a crowded host, for a collective that waits only for ranks on other CPUs.
  static constexpr uint32_t kCrowdedSpins = 128;
  // A wait yields at least this often before it sleeps, however long each yield takes.
  static constexpr uint32_t kLeastYields = 4;
  // Waking a sleeper through the network thread takes up to 140 us, which is under 0.2% of a wait
  // only after this long.
  static constexpr int64_t kVigil = 70'000'000;
  // Waits that share a CPU slow each other, and sleep sooner.
  static constexpr int64_t kSharedVigil = 5'000'000;
  // Where CPUs are short, a wait sleeps after this long.
  static constexpr int64_t kYieldTime = 700'000;
  // How many looks in a row must find a shortage. A rank that waits can look busy for a moment, and
  // the kernel counts a thread that ran briefly as runnable for up to a time slice.
  static constexpr uint32_t kLeastShortagesInJob = 2;
  static constexpr uint32_t kLeastShortages = 4;
  static constexpr int64_t kLongestSpin = 500'000;
  static constexpr int64_t kPoliteYieldTime = 20'000;  // under GASNET_WAIT_BLOCK
  // About what each further rank on a CPU adds to a yield, if that rank only waits too.
  static constexpr int64_t kTurnOfWaitingRank = 20'000;
  // A longer yield has gone to a thread that computes, which keeps the CPU for its time slice.
  static constexpr int64_t kLongestFairYield = 700'000;
  // A plain put wakes nobody, so a sleeper must look again by itself.
  static constexpr int64_t kShortestSleep = 100'000;
  static constexpr int64_t kLongestSleep = 4'000'000;  // for each thread that shares a CPU
  static constexpr int64_t kLongestCrowdedSleep = 100'000'000;
  // A sleep lasts about this much longer than it was asked to.
  static constexpr int64_t kOversleep = 80'000;
  // After this long without work, the thread that did the polling may have gone to compute.
  static constexpr int64_t kLull = 200'000;
  // This many waits that each begin within a lull of the last are an exchange of messages, which
  // every other rank that yields on the same CPU slows down.
  static constexpr uint32_t kWaitsOfAnExchange = 6;

  // How many threads poll on this host, how many of them are this process's, and their CPUs.
  void set_crowding(unsigned threads, unsigned own, unsigned cpus) {
    crowded_ = threads > cpus;
    own_cpus_ = crowded_ ? 0 : cpus - threads + own;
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

  // For a wait that has finished spinning. shortage() is slow, and is seldom called.
  template <class Look>
  Rest choose(Wait& wait, int64_t now, const Company& company, Look&& shortage) {
    const int64_t patience = polite_
                                 ? kPoliteYieldTime
                                 : kYieldTime + (sharers_ - 1) * kLeastYields * kTurnOfWaitingRank;
    if (wait.yields == 0) {
      wait = {};
      wait.since = now;
      wait.next_look = now + patience;
      if (now < rivalled_until_) rivalled_waits_ += 1;
    }
    wait.spins = kSpins;
    wait.yields = std::min(wait.yields + 1, kLeastYields);
    if (company.work != work_) {
      work_ = company.work;
      worked_at_ = now;
    }
    const int64_t age = now - wait.since;
    if (now - worked_at_ < kLull && worked_at_ - wait.since > patience &&
        (age > kVigil || !has_own_cpu(company))) {
      return Rest::kStandAside;
    }
    if (now < rivalled_until_) return Rest::kSleep;
    if (wait.yields < kLeastYields || now < wait.next_look) return Rest::kYield;
    const bool alone = spins_ != 0 && (crowded_ || has_own_cpu(company));
    const int64_t vigil = alone ? kVigil : kSharedVigil;
    if (wait.next_look == 0 || polite_ || age >= vigil || is_real(shortage())) {
      wait.next_look = 0;
      return Rest::kSleep;
    }
    wait.next_look = wait.since + std::min(3 * age, vigil);
    return Rest::kYield;
  }

  // Whether to learn if a yield has found another thread to run, and spin again if it has not.
  bool spins_between_yields() const { return spins_ != 0 && !polite_; }
  // A wait sees nothing while it yields, which takes about a microsecond.
  static int64_t time_between_yields(const Wait& wait, int64_t now) {
    return std::min(now - wait.since, kLongestSpin);
  }

  // `announced` says that whatever ends the wait will ring. Otherwise it is seen only between
  // sleeps, which are then a small part of the time waited.
  int64_t sleep_time(const Wait& wait, int64_t now, const Company& company, bool announced) const {
    const int64_t age = now - wait.since;
    if (!announced && age >= kVigil && !polite_ && has_own_cpu(company))
      return std::min(age / 600 - kOversleep, kLongestSleep);
    // The more threads there are without a CPU, the less often each looks.
    const int64_t threads = has_own_cpu(company) ? 1 : company.resting + 1;
    const int64_t shortest = std::min(kShortestSleep * threads, kLongestCrowdedSleep);
    if (wait.lag == Wait::kAside) return std::clamp(age / 4, kShortestSleep, shortest);
    return std::clamp(age / 4, shortest,
                      std::min(kLongestSleep * (sharers_ + threads - 1), kLongestCrowdedSleep));
  }

  // A sleeper that is woken runs at once, whereas a yield to a thread that computes lasts its whole
  // time slice. While such yields recur, waits sleep instead, for twice as long each time that they
  // have gained by it.
  //
  // rival_has_finished() says that the thread has begun to wait too, so nothing would be gained.
  template <class Look>
  void note_yield(int64_t start, int64_t length, Look&& rival_has_finished) {
    const int64_t longest_fair = kLongestFairYield + sharers_ * kTurnOfWaitingRank;
    if (length <= longest_fair) return;
    if (rival_has_finished()) {
      rivalled_until_ = 0;
      return;
    }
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
  bool has_own_cpu(const Company& company) const { return company.resting < own_cpus_; }
  bool is_real(Shortage shortage) {
    shortages_ = shortage == Shortage::kNone ? 0 : std::min(shortages_ + 1, kLeastShortages);
    return shortage == Shortage::kExchange ||
           shortages_ >= (shortage == Shortage::kInJob ? kLeastShortagesInJob : kLeastShortages);
  }

  Observed<uint32_t> spins_;
  bool crowded_ = false;
  unsigned own_cpus_ = 0;  // that the host's other processes leave to this one
  Observed<bool> polite_;
  int64_t sharers_ = 1;  // of each CPU
  Observed<int64_t> rivalled_until_, rival_memory_, rivalled_waits_;
  Observed<uint32_t> shortages_;  // in a row
  Observed<uint32_t> work_;
  Observed<int64_t> worked_at_;  // when it was seen to have changed
};

}  // namespace nabe
