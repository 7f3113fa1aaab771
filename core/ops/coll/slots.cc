#include "core/ops/coll/slots.h"

#include "core/base/fail.h"

namespace nabe::coll {
namespace {

// The job's slot, and the two that a program alternates between if it makes a team in each round
// of a loop. Backing their pages again would take longer than its collectives.
constexpr uint32_t kSlotsKeptBacked = 3;

}  // namespace

Enrolment Slots::take(const char* call) {
  std::erase_if(retired_, [this](std::pair<Enrolment, pshm::Board>& old) {
    if (!old.second.settled()) return false;
    give_back(old.first);
    return true;
  });
  if (vacant_.empty()) {
    if (slots_ == kMaxTeams) {
      fail(call, "this rank is in %u teams, which is the limit; destroy some", kMaxTeams);
    }
    vacant_.push(slots_++);
  }
  Enrolment enrolment = {0, vacant_.top(), addresses_++};
  vacant_.pop();
  enrolment.base =
      locate({directory_.me(), enrolment}).slot->finished.load(std::memory_order_relaxed);
  return enrolment;
}

void Slots::retire(Group& group) {
  const std::span<const Rank> mates = group.partition().mates();
  const auto is_freed = [&](Rank mate) {
    return group.member(mate).enrolment.slot >= kSlotsKeptBacked;
  };
  if (group.carried_data && std::ranges::any_of(mates, is_freed)) {
    group.board.leave([&](uint32_t place, pshm::Staging& staging) {
      if (is_freed(mates[place])) pshm::discard(&staging, sizeof staging);
    });
  }
  retired_.emplace_back(group.member(group.me()).enrolment, std::move(group.board));
}

pshm::Board::Member Slots::locate(const Member& neighbour) {
  const size_t slot_bytes =
      pshm::round_up(mailboxes_.members() * sizeof(pshm::CollectiveSlot), pshm::page_size());
  const uint32_t slot = neighbour.enrolment.slot;
  if (slot >= planes_.size()) planes_.resize(slot + 1);
  if (!planes_[slot].data()) {
    planes_[slot] = guarded("creating a team", [&] {
      return region_.map_named(kFirstSlotExtent + slot,
                               slot_bytes + mailboxes_.members() * sizeof(pshm::Staging));
    });
  }
  const uint32_t place = directory_.peer(neighbour.job_rank)._neighbour;
  return {planes_[slot].as<pshm::CollectiveSlot>() + place,
          planes_[slot].as<pshm::Staging>(slot_bytes) + place, &mailboxes_.door(place),
          neighbour.enrolment.base};
}

}  // namespace nabe::coll
