// The link's receiving half: packets are checked and sorted on arrival, and their active messages
// wait, in private memory that the sender's window bounds, for a thread that may run handlers.
#include "core/am/handlers.h"
#include "core/link/link.h"

namespace nabe::link {

nabe_net_events Link::events_for(Link* link) {
  return {
      link,
      [](void* self, const void* packet, size_t size) {
        static_cast<Link*>(self)->receive({static_cast<const std::byte*>(packet), size});
      },
      [](void* self, void* cookie) {
        static_cast<Link*>(self)->complete(
            std::unique_ptr<Transfer>(static_cast<Transfer*>(cookie)));
      },
      [](void* self, uint64_t peer, const char* why) {
        static_cast<Link*>(self)->network_.report(peer, why);
      },
  };
}

// The plugin may not be called from here, so this only sets things aside for pump().
void Link::receive(Bytes bytes) {
  const std::optional<PacketHeader> header = check_header(bytes, expected_);
  if (!header) return;
  std::optional<std::vector<std::byte>> whole;
  if (header->total != bytes.size()) {
    if (!(whole = reassembly_.add(*header, bytes))) return;
    bytes = *whole;
  }
  Parcel parcel = {header->source, bytes.size(), header->credit,
                   std::make_shared_for_overwrite<Aligned[]>(bytes.size() / kAlignment + 1)};
  std::memcpy(parcel.data(), bytes.data(), bytes.size());
  received_.push_back(std::move(parcel));
}

void Link::complete(std::unique_ptr<Transfer> transfer) {
  completed_.push_back(std::move(transfer));
}

bool Link::pump() {
  if (network_.poll() == 0) return false;
  bool to_send = false;
  for (const Parcel& parcel : received_) to_send |= unpack(parcel);
  received_.clear();
  for (const std::unique_ptr<Transfer>& transfer : completed_) {
    if (transfer->rank != kNoRank) {
      sender_.append(transfer->rank, transfer->kind, transfer->tag, {transfer->message});
      to_send = true;
    }
    for (Counter* counter : {transfer->local, transfer->done}) {
      if (counter) counter->fetch_sub(1, std::memory_order_release);
    }
  }
  completed_.clear();
  if (to_send) sender_.flush();
  heat_ = kHeat;
  return true;
}

bool Link::unpack(const Parcel& parcel) {
  const Rank source = parcel.source;
  const Bytes packet(parcel.data(), parcel.size);
  if (!check_records(packet, source, expected_)) return false;
  sender_.release(source, Class::kRequest, parcel.credit[0]);
  sender_.release(source, Class::kReply, parcel.credit[1]);

  bool answered = false;
  std::array<uint64_t, pshm::kChannels> messages = {};
  for_each_record(packet, [&](const RecordHeader& record, size_t at) {
    const Bytes body = packet.subspan(at, record.size);
    if (record.kind == Class::kService) {
      answer_.clear();
      clerks_.serve(source, record.tag, body, answer_);
      sender_.append(source, Class::kAnswer, record.tag, {answer_});
      answered = true;
    } else if (record.kind == Class::kAnswer) {
      sender_.release(source, Class::kService, clerks_.answered(source, record.tag, body));
    } else if (record.kind == Class::kLetter) {
      clerks_.letter(source, body);
    } else {
      ++messages[static_cast<unsigned>(record.kind)];
    }
  });
  for (unsigned channel = 0; channel < pshm::kChannels; ++channel) {
    if (messages[channel] == 0) continue;
    arrivals_[channel].parcels.push_back(parcel);
    arrivals_[channel].messages += messages[channel];
  }
  return answered;
}

bool Link::deliver(pshm::Channel channel) {
  Arrivals& arrivals = arrivals_[index(channel)];
  const std::unique_lock gate(arrivals.gate, std::try_to_lock);
  if (!gate) return false;
  const am::HandlerScope scope(channel);
  Lock lock(mutex_);
  const size_t batch = arrivals.parcels.size();
  for (size_t i = 0; i < batch; ++i) {
    const Parcel parcel = std::move(arrivals.parcels.front());
    arrivals.parcels.pop_front();
    lock.unlock();
    unsigned count = 0;
    uint32_t bytes = 0;
    for_each_record({parcel.data(), parcel.size}, [&](const RecordHeader& record, size_t at) {
      if (record.kind != class_of(channel)) return;
      am::handlers.deliver({record.tag, {parcel.data() + at, record.size}});
      ++count;
      bytes += record_bytes(record.size);
    });
    am::HandlerScope::account(channel, count);
    arrivals.messages -= count;
    lock.lock();
    if (closed_) return true;
    if (sender_.owe(parcel.source, channel, bytes)) sender_.flush(parcel.source);
  }
  if (channel == pshm::Channel::kRequest && !closed_) sender_.flush();  // the replies
  if (sender_.holds_packets()) note_work_started();
  return batch != 0;
}

}  // namespace nabe::link
