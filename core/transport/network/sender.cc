#include "core/transport/network/sender.h"

#include <algorithm>

namespace nabe::network {
namespace {

constexpr size_t kMostSpare = 16;

}  // namespace

Sender::Connection& Sender::connect(Rank rank) {
  latest_ = &connections_[rank];
  latest_->rank = latest_rank_ = rank;
  return *latest_;
}

void Sender::release(Rank rank, Class kind, uint32_t bytes) {
  if (bytes == 0) return;
  uint32_t& in_flight = connection(rank).in_flight[index_of(kind)];
  const bool had_room = in_flight < credit_;
  in_flight -= std::min(in_flight, bytes);
  if (!had_room && in_flight < credit_) exhausted_[index_of(kind)] += -1;
}

bool Sender::owe(Rank rank, pshm::Channel channel, uint32_t bytes) {
  Connection& to = connection(rank);
  if ((to.owed[index(channel)] += bytes) < credit_ / 4) return false;
  open(to);
  return true;
}

void Sender::note_arrival(Rank rank, uint32_t serial) {
  Connection& from = connection(rank);
  ++from.arrived;
  if (static_cast<int32_t>(serial - from.expected) >= 0) from.expected = serial + 1;
}

bool Sender::in_burst(Rank rank) {
  Connection& to = connection(rank);
  if (!to.open && !has_just_sent(to)) to.burst = 0;
  return to.open || to.burst >= eager_;
}

void Sender::note_departure(Rank rank) {
  Connection& to = connection(rank);
  to.pauses = pauses_;
  to.departed = now_();
  to.burst += 1;
}

void Sender::note_left_behind() {
  for (const Connection* to : unsent_) {
    if (to->open && to->burst <= kShortBurst) eager_ = std::max(eager_, to->burst);
  }
}

void Sender::open(Connection& to) {
  if (to.open) return;
  if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Buffer>());
  to.open = std::move(spare_.back());
  spare_.pop_back();
  if (unsent_.empty()) oldest_ = now_();
  if (!std::exchange(to.listed, true)) unsent_.push_back(&to);
}

bool Sender::try_send(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes) {
  if (!has_room(rank, kind)) {
    flush(rank);
    return false;
  }
  send(rank, kind, tag, body, bytes);
  return true;
}

void Sender::send(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes) {
  charge(rank, kind, record_bytes(bytes));
  const bool lone = !in_burst(rank);
  append(rank, kind, tag, body);
  if (lone) {
    flush(rank);
    note_departure(rank);
  } else if (++connection(rank).burst > kShortBurst) {
    eager_ = 1;
  }
}

void Sender::append(Rank rank, Class kind, uint64_t tag, Body body) {
  Connection& to = connection(rank);
  const auto size = static_cast<uint32_t>(size_of(body));
  const size_t bytes = record_bytes(size);
  if (to.size + bytes > kMaxPacket) seal(to);
  open(to);
  std::byte* out = to.open->data() + to.size;
  to.size += bytes;
  std::memset(out + bytes - kAlignment, 0, kAlignment);  // the padding
  out = reinterpret_cast<std::byte*>(new (out) RecordHeader{size, kind, tag} + 1);
  for (const Bytes part : body) out = store(out, part);
}

bool Sender::seal(Connection& to) {
  bool sent = false;
  for (; !to.refused.empty() && transmit(to, to.refused.front()); sent = true) {
    to.refused.pop_front();
  }
  if (!to.open) return sent;

  const PacketHeader header = {
      secret_, me_, static_cast<uint32_t>(to.size), to.serial++, 0, std::exchange(to.owed, {}), 0};
  std::memcpy(to.open->data(), &header, sizeof header);
  const Bytes packet(to.open->data(), std::exchange(to.size, sizeof header));
  const size_t limit = wire_.packet_size();
  if (packet.size() <= limit && to.refused.empty() && transmit(to, packet)) {
    sent = true;
  } else {
    std::ranges::move(split_packet(packet, limit), std::back_inserter(to.refused));
  }
  if (spare_.size() < kMostSpare) spare_.push_back(std::move(to.open));
  to.open.reset();
  if (to.refused.empty() && unsent_.back() == &to) {
    to.listed = false;
    unsent_.pop_back();
    if (unsent_.empty()) oldest_ = Clock::time_point::max();
  }
  return sent;
}

bool Sender::flush() {
  bool sent = false;
  for (size_t i = unsent_.size(); i-- != 0;) sent |= seal(*unsent_[i]);
  std::erase_if(unsent_, [](Connection* to) { return !(to->listed = !to->refused.empty()); });
  if (unsent_.empty()) oldest_ = Clock::time_point::max();
  return sent;
}

}  // namespace nabe::network
