#include "core/ops/coll/absence.h"

namespace nabe::coll {
namespace {

bool is_awaited(const Group& group) {
  for (const Operation* operation = group.first; operation; operation = operation->next) {
    if (operation->event->awaited) return true;
  }
  return false;
}

std::optional<uint64_t> has_left(const HangDetector& hangs, const Group& group, uint32_t rank) {
  const Member member = group.member(rank);
  return hangs.has_left(member.job_rank, member.enrolment.address,
                        group.messages.transport(group, rank));
}

// The awaited member may be computing, and would hide such a one for as long as it does.
std::optional<uint32_t> left_without_beginning(const HangDetector& hangs, const Group& group) {
  const std::span<const Rank> mates = group.partition().mates();
  for (uint32_t place = 0; place < mates.size(); ++place) {
    if (has_left(hangs, group, mates[place]) && !group.board.reached(place, group.first_step))
      return mates[place];
  }
  // Of those elsewhere only one is asked, or every member would call every other.
  for (uint32_t rank = 0; group.parts() > 1 && rank < group.size(); ++rank) {
    if (group.is_here(rank) || !hangs.is_reported(group.member(rank).job_rank)) {
      continue;
    }
    if (has_left(hangs, group, rank).value_or(kUnknownCount) < group.sequence) return rank;
    break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Absence> find_absence(const HangDetector& hangs, const Group& group) {
  if (!is_awaited(group)) return std::nullopt;
  if (group.first->request.needs_everyone()) {
    if (const std::optional<uint32_t> member = left_without_beginning(hangs, group))
      return Absence{&group, group.sequence, *member, true};
  }
  if (has_left(hangs, group, group.awaited))
    return Absence{&group, group.sequence, group.awaited, false};
  return std::nullopt;
}

}  // namespace nabe::coll
