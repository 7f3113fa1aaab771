// The network transport's sending half. A thread that finds the lock held leaves a copy of its
// record with the holder, who sends it on credit that was not asked for first. That is allowed only
// while every peer has some, and for a bounded amount.
#include "core/transport/network/network_transport.h"

namespace nabe::network {
namespace {

constexpr size_t kMostHandedOver = size_t{64} << 10;  // for each class, besides one more record
constexpr size_t kTransferBytes = 256;                // what a transfer counts as
// Up to here, transfers in a burst share packets. Without a card, each would cost system calls.
constexpr size_t kMostShared = 4096;
constexpr size_t kMostSharedInSoftware = 32000;

std::vector<std::byte> joined(Body body) {
  std::vector<std::byte> whole(size_of(body));
  std::byte* out = whole.data();
  for (const Bytes part : body) out = store(out, part);
  return whole;
}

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
  lock_.hand_over([=, this, whole = joined(body)] {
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
  lock_.hand_over([send, whole = joined(body)] { send({whole}); });
}

// Threads that use the network at once are best served by shared packets.
bool NetworkTransport::prefers_packets(Rank rank, size_t size) {
  if (size > (plugin_.is_software() ? kMostSharedInSoftware : kMostShared)) return false;
  const Lock lock(lock_, std::try_to_lock);
  return !lock || sender_.in_burst(rank);
}

bool NetworkTransport::try_write(const Place& place, Bytes from,
                                 std::unique_ptr<Transfer>& transfer) {
  return try_transfer({true, place, {const_cast<std::byte*>(from.data()), from.size()}}, transfer);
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
                         start(access, *transfer);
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
    unstarted_.emplace_back(access, std::move(taken));
    flush();
    note_work_started();
  });
  return true;
}

bool NetworkTransport::start(const Access& access, Transfer& transfer) {
  const auto& [rank, key, offset] = access.place;
  const uint64_t peer = sender_.peer(rank);
  const bool started = peer != NABE_NET_NO_PEER &&
                       (access.writes ? plugin_.write(peer, key, offset, access.local, &transfer)
                                      : plugin_.read(peer, key, offset, access.local, &transfer));
  transfer_refused_ |= !started;
  if (started) sender_.note_departure(rank);
  return started;
}

void NetworkTransport::charge_for_message(const Transfer& transfer) {
  if (transfer.rank != kNoRank)
    sender_.charge(transfer.rank, credit_for(transfer), record_bytes(transfer.message.size()));
}

// Each waiting transfer gets one try, so that a slow peer's hold up no other's.
bool NetworkTransport::flush() {
  bool moved = sender_.flush();
  for (size_t left = unstarted_.size(); left != 0; --left, unstarted_.pop_front()) {
    auto& [access, transfer] = unstarted_.front();
    if (start(access, *transfer)) {
      handed_over_[index_of(credit_for(*transfer.release()))] -= kTransferBytes;
      moved = true;
    } else {
      unstarted_.emplace_back(access, std::move(transfer));
    }
  }
  return moved;
}

// It comes after the sending, which its system calls would otherwise delay.
void NetworkTransport::note_work_started() {
  heat_ = kHeat;
  appended_ = true;
  if (standby_.listening()) standby_.attend(Clock::now());
}

}  // namespace nabe::network
