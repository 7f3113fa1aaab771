#include "core/job/census.h"

#include <algorithm>

namespace nabe {

void Census::add(const Census& other) {
  departed = std::min(departed, other.departed);
  present = std::min(present, other.present);
  greeting = std::min(greeting, other.greeting);
}

Census take_census(const Roster& roster) {
  Census census = {.departed = roster.departed()};
  for (const Record& record : roster.records()) {
    if (record.phase == Phase::kGone) continue;
    census.add({.present = record.rank, .greeting = record.greeted ? kNoRank : record.rank.load()});
  }
  return census;
}

void announce(const Census& whole, const Roster& roster) {
  roster.note_departure(whole.departed);
  if (whole.greeting == kNoRank) roster.note_all_greeted();
}

}  // namespace nabe
