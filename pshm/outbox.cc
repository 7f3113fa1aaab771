#include "pshm/outbox.h"

#include "pshm/biased_lock.h"
#include "pshm/region.h"

namespace nabe::pshm {
namespace {

constexpr uint32_t kAttemptsPerLease = 16;

}  // namespace

Outbox::Outbox(const Mailboxes& mailboxes)
    : mailboxes_(mailboxes), routes_(size_t{mailboxes.members()} * kChannels) {
  rings_.fill(RingWriter(mailboxes.capacity()));
}

Outbox::~Outbox() {
  for (const uint32_t route_index : leased_) give_back(route_index);
}

std::byte* Outbox::reserve(uint32_t member, Channel channel, size_t size, IfFull if_full) {
  Route& way = route(member, channel);
  if (!way.lane.lane()) {
    const uint32_t sweeps = sweeps_.load(std::memory_order_relaxed);
    if (std::exchange(way.counted_since, sweeps) != sweeps) way.attempts = 0;
    if (++way.attempts % kAttemptsPerLease == 0) lease(member, channel);
  }
  std::byte* body = way.lane.lane() ? reserve_in_lane(way, size) : nullptr;
  return way.lane.lane() ? body : reserve_in_ring(member, channel, size, if_full);
}

// Leaves the route without a lane if a sweep has taken it.
std::byte* Outbox::reserve_in_lane(Route& way, size_t size) {
  if (std::byte* body = way.lane.reserve(size)) return body;
  const std::lock_guard lock(leases_);
  if (way.reclaimed) {
    way = {};
    return nullptr;
  }
  way.lane.replenish(size);
  return way.lane.reserve(size);
}

std::byte* Outbox::reserve_in_ring(uint32_t member, Channel channel, size_t size, IfFull if_full) {
  Ring& ring = mailboxes_.box(member).rings[index(channel)];
  if (std::byte* body = rings_[index(channel)].reserve(ring, size)) {
    stop_waiting(channel, true);
    return body;
  }
  MemberSet* writers = &ring.refused;
  if (if_full == IfFull::kWaits)
    writers = waiting_in_[index(channel)] = &ring.waiting[Cells::size_for(size)];
  // The reader may have missed the entry, so this process must arm and try again before it sleeps.
  if (writers->add(mailboxes_.me())) mailboxes_.door(mailboxes_.me()).bell.ring();
  return nullptr;
}

void Outbox::stop_waiting(Channel channel, bool took_cell) {
  MemberSet* waiting = std::exchange(waiting_in_[index(channel)], nullptr);
  if (!waiting) return;
  waiting->remove(mailboxes_.me());
  mailboxes_.door(mailboxes_.me()).bell.ring();  // the entry may have been another thread's too
  if (!took_cell) mailboxes_.wake(*waiting, 1);  // this one may have been woken for a cell
}

void Outbox::commit(uint32_t member, Channel channel, uint64_t tag, size_t size, size_t reserved) {
  LaneWriter& lane = route(member, channel).lane;
  if (lane.lane()) {
    lane.commit(tag, size, reserved);
  } else {
    rings_[index(channel)].commit(tag, size);
    mailboxes_.door(member).note_ring_used(index(channel));
  }
  mailboxes_.door(member).bell.ring();
}

void Outbox::cancel(uint32_t member, Channel channel) {
  LaneWriter& lane = route(member, channel).lane;
  if (lane.lane()) return lane.cancel();
  rings_[index(channel)].cancel();
  mailboxes_.wake_writers(mailboxes_.box(member).rings[index(channel)], 1);
}

void Outbox::sweep() {
  const std::unique_lock lock(leases_, std::try_to_lock);  // its holder may never go on
  if (!lock) return;
  sweeps_.fetch_add(1, std::memory_order_relaxed);
  const auto closed = [this](uint32_t route_index) { return routes_[route_index].lane.closed(); };
  if (std::ranges::any_of(leased_, closed)) {
    fence_other_threads();
    std::erase_if(leased_, [&](uint32_t route_index) {
      if (!closed(route_index)) return false;
      shrink(route_index);
      give_back(route_index);
      return routes_[route_index].reclaimed = true;
    });
  }
  for (const uint32_t route_index : leased_) routes_[route_index].lane.close_if_empty();
}

void Outbox::lease(uint32_t member, Channel channel) {
  Door& door = mailboxes_.door(member);
  const std::optional<unsigned> number = door.leases.take(channel);
  if (!number) return;
  stop_waiting(channel, false);
  Mailbox& box = mailboxes_.box(member);
  Lane& lane = box.lanes[*number];
  lane.owner.store(mailboxes_.me(), std::memory_order_relaxed);
  Route& way = route(member, channel);
  const Capacity capacity = mailboxes_.capacity();
  way.lane = LaneWriter(
      lane, &box.arenas[arena_offset(*number)],
      {capacity.slots, std::min(capacity.arena, arena_size(*number)), first_arena_size(*number)});
  way.bell = &door.bell;
  const std::lock_guard lock(leases_);
  leased_.push_back(member * kChannels + index(channel));
}

void Outbox::give_back(uint32_t route_index) {
  mailboxes_.door(route_index / kChannels).leases.give_back(lane_number(route_index));
}

// Frees the pages that an empty lane's arena has grown by. The next lease starts small again.
void Outbox::shrink(uint32_t route_index) const {
  const std::span<std::byte> arena = routes_[route_index].lane.arena();
  const size_t kept = std::min<size_t>(first_arena_size(lane_number(route_index)), arena.size());
  if (const std::span grown = whole_pages(arena.subspan(kept)); !grown.empty())
    discard(grown.data(), grown.size());
}

unsigned Outbox::lane_number(uint32_t route_index) const {
  return routes_[route_index].lane.lane() - mailboxes_.box(route_index / kChannels).lanes.data();
}

}  // namespace nabe::pshm
