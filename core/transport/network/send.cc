// The network transport's sending half. A thread that finds the lock held leaves a copy of its
// record with the holder, who sends it on credit that was not asked for first. That is allowed only
// while every peer has some, and for a bounded amount.
#include "core/transport/network/network_transport.h"

namespace nabe::network {
namespace {

constexpr size_t kMostHandedOver = size_t{64} << 10;  // for each class, besides one more record
constexpr size_t kTransferBytes = 256;                // what a transfer counts as

unsigned index_of(Class kind) { return static_cast<unsigned>(kind); }

Class credit_for(const Transfer& transfer) {
  return transfer.rank != kNoRank ? class_of(transfer.channel) : Class::kService;
}

}  // namespace

bool NetworkTransport::may_hand_over(Class kind, size_t bytes) {
  std::atomic<size_t>& total = handed_over_[index_of(kind)];
  if (!sender_.all_have_room(kind) || total >= kMostHandedOver) return false;
  total += bytes;
  return true;
}

bool NetworkTransport::try_reserve(const Peer& peer, Channel channel, size_t /*size*/,
                                   IfFull /*if_full*/, std::byte*& /*body*/) {
  const Class kind = class_of(channel);
  // In this order: what has been handed over uses up credit only when it is taken up.
  if (handed_over_[index_of(kind)] == 0 && sender_.all_have_room(kind)) return true;
  const Lock lock(lock_, std::try_to_lock);
  return lock && sender_.has_room(peer._job_rank, kind);
}

bool NetworkTransport::is_held_up_by_peer(const Peer& peer, Channel channel) {
  const Lock lock(lock_);
  return !sender_.has_room(peer._job_rank, class_of(channel));
}

bool NetworkTransport::try_record(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes) {
  if (const Lock lock(lock_, std::try_to_lock); lock) [[likely]] {
    const bool sent = sender_.try_send(rank, kind, tag, body, bytes);
    note_work_started();
    appended_ = sent;
    return sent;
  }
  if (!may_hand_over(kind, record_bytes(bytes))) return false;
  lock_.hand_over(body, [=, this](Bytes whole) {
    sender_.send(rank, kind, tag, {whole}, bytes);
    handed_over_[index_of(kind)] -= record_bytes(bytes);
    note_work_started();
  });
  return true;
}

void NetworkTransport::send_at_once(Rank rank, Class kind, uint64_t tag, Body body) {
  const auto send = [=, this](Body parts) {
    sender_.append(rank, kind, tag, parts);
    sender_.flush(rank);
    note_work_started();
  };
  if (const Lock lock(lock_, std::try_to_lock); lock) return send(body);
  lock_.hand_over(body, [send](Bytes whole) { send({whole}); });
}

// Threads that use the network at once are best served by shared packets.
bool NetworkTransport::prefers_packets(Rank rank, size_t size) {
  if (size > plugin_.most_shared()) return false;
  const Lock lock(lock_, std::try_to_lock);
  return !lock || sender_.in_burst(rank);
}

bool NetworkTransport::try_write(const Place& place, Bytes from,
                                 std::unique_ptr<Transfer>& transfer) {
  return try_transfer(Access::writing(place, from), transfer);
}

bool NetworkTransport::try_read(const Place& place, std::span<std::byte> to,
                                std::unique_ptr<Transfer>& transfer) {
  return try_transfer({false, place, to}, transfer);
}

bool NetworkTransport::try_transfer(const Access& access, std::unique_ptr<Transfer>& transfer) {
  const Lock lock(lock_, std::try_to_lock);
  const Class kind = credit_for(*transfer);
  if (lock) {
    const bool started = (transfer->rank == kNoRank || sender_.has_room(transfer->rank, kind)) &&
                         transfers_.try_start(access, *transfer);
    transfer_refused_ |= !started;
    if (started) sender_.note_departure(access.place.rank);
    note_work_started();
    if (!started) return false;
  } else if (!may_hand_over(kind, kTransferBytes)) {
    return false;
  }
  raise(transfer->done);
  raise(transfer->local);
  if (lock) {
    charge_for_message(*transfer.release());  // complete() takes it back
    return true;
  }
  lock_.hand_over([=, this, taken = std::move(transfer)] mutable {
    charge_for_message(*taken);
    transfers_.keep(access, std::move(taken));
    flush();
    note_work_started();
  });
  return true;
}

void NetworkTransport::charge_for_message(const Transfer& transfer) {
  if (transfer.rank != kNoRank)
    sender_.charge(transfer.rank, credit_for(transfer), record_bytes(transfer.message.size()));
}

bool NetworkTransport::flush() {
  const bool sent = sender_.flush();
  return transfers_.retry([this](const Transfer& started) {
    handed_over_[index_of(credit_for(started))] -= kTransferBytes;
  }) || sent;
}

// It comes after the sending, which its system calls would otherwise delay.
void NetworkTransport::note_work_started() {
  heat_ = kHeat;
  appended_ = true;
  if (standby_.listening()) standby_.attend(Clock::now());
}

}  // namespace nabe::network
