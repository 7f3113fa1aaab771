#include "core/coll/desks.h"

#include "core/job/extents.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/segment/directory.h"

namespace nabe::coll {

Desks& desks() {
  static auto* instance = new Desks;
  return *instance;
}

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
    vacant_.push_back(desks_++);
  }
  Seat seat = {0, vacant_.back(), addresses_++};
  vacant_.pop_back();
  seat.base = locate({directory.me(), seat}).desk->finished.load(std::memory_order_relaxed);
  return seat;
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
