#include "core/coll/desks.h"

#include "core/config/per_job.h"
#include "core/job/extents.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/segment/directory.h"

namespace nabe::coll {
namespace {

// The job's desk, and the two that a program alternates between if it makes a team in each round
// of a loop. Backing their pages again would take longer than its collectives.
constexpr uint32_t kDesksKeptBacked = 3;

}  // namespace

Desks& desks() { return per_job<Desks>(); }

Seat Desks::take(const char* call) {
  std::erase_if(retired_, [this](std::pair<Seat, pshm::Board>& old) {
    if (!old.second.settled()) return false;
    give_back(old.first);
    return true;
  });
  if (vacant_.empty()) {
    if (desks_ == kMaxTeams) {
      fail(call, "this rank is in %u teams, which is the limit; destroy some", kMaxTeams);
    }
    vacant_.push(desks_++);
  }
  Seat seat = {0, vacant_.top(), addresses_++};
  vacant_.pop();
  seat.base = locate({directory.me(), seat}).desk->finished.load(std::memory_order_relaxed);
  return seat;
}

void Desks::retire(Group& group) {
  const std::span<const Rank> mates = group.partition().mates();
  const auto is_freed = [&](Rank mate) { return group.member(mate).seat.desk >= kDesksKeptBacked; };
  if (group.carried_data && std::ranges::any_of(mates, is_freed)) {
    group.board.leave([&](uint32_t place, pshm::Staging& staging) {
      if (is_freed(mates[place])) pshm::discard(&staging, sizeof staging);
    });
  }
  retired_.emplace_back(group.member(group.me()).seat, std::move(group.board));
}

pshm::Board::Member Desks::locate(const Member& neighbour) {
  const pshm::Mailboxes& mailboxes = engine.inbox().mailboxes();
  const size_t desk_bytes =
      pshm::round_up(mailboxes.members() * sizeof(pshm::Desk), pshm::page_size());
  const uint32_t desk = neighbour.seat.desk;
  if (desk >= planes_.size()) planes_.resize(desk + 1);
  if (!planes_[desk].data()) {
    planes_[desk] = guarded("creating a team", [&] {
      return job().region().map_named(kFirstDeskExtent + desk,
                                      desk_bytes + mailboxes.members() * sizeof(pshm::Staging));
    });
  }
  const uint32_t place = directory.peer(neighbour.job_rank)._neighbour;
  return {planes_[desk].as<pshm::Desk>() + place,
          planes_[desk].as<pshm::Staging>(desk_bytes) + place, &mailboxes.door(place),
          neighbour.seat.base};
}

}  // namespace nabe::coll
