#include "core/job/census.h"

#include <algorithm>

#include "core/config/quantity.h"
#include "core/job/fail.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

// A report outlives a few ticks of its watcher. The evidence must outlast a report, since the rank
// that left may have done its part just before.
constexpr auto kReportLife = 700ms;
constexpr auto kPatience = 1500ms;

bool stuck(const Record& record) {
  const Activity activity = record.activity();
  return record.phase != Phase::kGone && activity.stuck &&
         Clock::now() - activity.seen < kReportLife;
}

std::optional<std::string> wait_for_departed(const Roster& roster) {
  const std::span<Record> records = roster.records();
  for (const Record& record : records) {
    if (!stuck(record)) continue;
    const Activity activity = record.activity();
    const auto awaited = std::ranges::lower_bound(records, activity.awaited, {},
                                                  [](const Record& r) { return r.rank.load(); });
    if (awaited != records.end() && awaited->rank == activity.awaited &&
        awaited->phase == Phase::kGone) {
      return format_text("rank %u has exited, but rank %u waits for it in %s", activity.awaited,
                         record.rank.load(), activity.call.str().c_str());
    }
  }
  return std::nullopt;
}

}  // namespace

void Census::add(const Census& other) {
  departed = std::min(departed, other.departed);
  waiter = std::min(waiter, other.waiter);
  present = std::min(present, other.present);
  busy = std::min(busy, other.busy);
}

Census take_census(const Roster& roster) {
  Census census;
  for (const Record& record : roster.records()) {
    const Rank rank = record.rank;
    if (record.phase == Phase::kGone) {
      census.add({.departed = rank});
    } else if (stuck(record)) {
      // One that waits in an exit handler will never do what the others wait for in main.
      const Rank departed = record.phase == Phase::kLeaving ? rank : kNoRank;
      census.add({.departed = departed, .waiter = rank, .present = rank});
    } else {
      census.add({.present = rank, .busy = rank});
    }
  }
  return census;
}

void HangDetector::check(const Roster& roster, const std::optional<Census>& whole) {
  std::optional<std::string> evidence = wait_for_departed(roster);
  if (!evidence && whole && whole->departed != kNoRank && whole->waiter != kNoRank &&
      whole->busy == kNoRank) {
    evidence = format_text("rank %u has exited, and rank %u and all that remain are waiting",
                           whole->departed, whole->waiter);
  }
  if (!evidence || roster.verdict()) {
    since_.reset();
  } else if (!since_) {
    since_ = Clock::now();
  } else if (Clock::now() - *since_ > kPatience && roster.decide({1, true}, kNoRank)) {
    print_line(*evidence + "; end with a barrier, or call gasnet_exit to end the whole job");
  }
}

}  // namespace nabe
