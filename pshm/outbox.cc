#include "pshm/outbox.h"

namespace nabe::pshm {
namespace {

constexpr uint32_t kAttemptsPerLease = 16;

}  // namespace

Outbox::Outbox(const Mailboxes& mailboxes)
    : mailboxes_(mailboxes), routes_(size_t{mailboxes.members()} * kChannels) {
  rings_.fill(RingWriter(mailboxes.capacity()));
}

Outbox::~Outbox() {
  for (const uint32_t route_index : active_) give_back(route_index);
}

std::byte* Outbox::reserve(uint32_t member, Channel channel, size_t size) {
  Route& way = route(member, channel);
  if (!way.lane.lane()) {
    if (way.attempts++ == 0) active_.push_back(member * kChannels + index(channel));
    if (way.attempts == 2 * kAttemptsPerLease) way.attempts = kAttemptsPerLease;
    if (way.attempts == kAttemptsPerLease) lease(member, channel);
  }
  if (!way.lane.lane()) {
    Ring& ring = mailboxes_.box(member).rings[index(channel)];
    std::byte* body = rings_[index(channel)].reserve(ring, size);
    if (!body && ring.waiter.load(std::memory_order_relaxed) == 0) {
      ring.waiter.store(mailboxes_.me() + 1, std::memory_order_relaxed);
    }
    return body;
  }
  if (std::byte* body = way.lane.reserve(size)) return body;
  way.lane.replenish(size);
  return way.lane.reserve(size);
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
  if (!route(member, channel).lane.lane()) rings_[index(channel)].cancel();
}

void Outbox::sweep() {
  std::erase_if(active_, [this](uint32_t route_index) {
    Route& way = routes_[route_index];
    const bool idle = !way.lane.lane() || way.lane.position() == way.swept_at;
    way.swept_at = way.lane.position();
    if (idle) give_back(route_index);
    return idle;
  });
}

void Outbox::lease(uint32_t member, Channel channel) {
  Door& door = mailboxes_.door(member);
  const std::optional<unsigned> number = door.leases.take(channel);
  if (!number) return;
  Mailbox& box = mailboxes_.box(member);
  Lane& lane = box.lanes[*number];
  lane.owner.store(mailboxes_.me(), std::memory_order_relaxed);
  Route& way = route(member, channel);
  const Capacity capacity = mailboxes_.capacity();
  way.lane = LaneWriter(lane, &box.arenas[arena_offset(*number)],
                        {capacity.slots, std::min(capacity.arena, arena_size(*number))});
  way.bell = &door.bell;
  way.swept_at = way.lane.position();
}

void Outbox::give_back(uint32_t route_index) {
  const uint32_t member = route_index / kChannels;
  if (const Lane* lane = routes_[route_index].lane.lane()) {
    const auto number = static_cast<unsigned>(lane - mailboxes_.box(member).lanes.data());
    mailboxes_.door(member).leases.give_back(number);
  }
  routes_[route_index] = {};
}

}  // namespace nabe::pshm
