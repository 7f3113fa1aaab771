// The link's receiving half: packets are checked and sorted on arrival, and their active messages
// wait, in private memory that the sender's window bounds, for a thread that may run handlers.
#include "core/am/handlers.h"
#include "core/job/fail.h"
#include "core/link/link.h"

namespace nabe::link {

Link::Packet::Packet(Rank from, size_t bytes)
    : source(from),
      size(bytes),
      packet(std::make_shared_for_overwrite<Aligned[]>(bytes / kAlignment + 1)) {}

Link::Packet Link::Packet::only(Class kind, size_t bytes) const {
  const Packet part(source, sizeof(PacketHeader) + bytes);
  std::byte* out = part.data() + sizeof(PacketHeader);
  for_each_record({data(), size}, [&](const RecordHeader& record, size_t at) {
    if (record.kind == kind)
      out = store(out, {data() + at - sizeof record, record_bytes(record.size)});
  });
  return part;
}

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
  std::memcpy(received_.emplace_back(header->source, bytes.size()).data(), bytes.data(),
              bytes.size());
}

void Link::complete(std::unique_ptr<Transfer> transfer) {
  completed_.push_back(std::move(transfer));
}

bool Link::pump() {
  if (network_.poll() == 0) return false;
  bool to_send = false;
  for (const Packet& held : received_) to_send |= unpack(held);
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

bool Link::unpack(const Packet& held) {
  const Rank source = held.source;
  const Bytes packet(held.data(), held.size);
  // It has the job's secret, so a rank counts on it.
  if (!check_records(packet, source)) fail(nullptr, "rank %u sent a damaged packet", source);
  const auto header = load<PacketHeader>(packet.data());
  sender_.note_arrival(source, header.serial);
  sender_.release(source, Class::kRequest, header.credit[0]);
  sender_.release(source, Class::kReply, header.credit[1]);

  bool answered = false;
  std::array<uint64_t, pshm::kChannels> messages = {};
  std::array<size_t, pshm::kChannels> bytes = {};
  for_each_record(packet, [&](const RecordHeader& record, size_t at) {
    const Bytes body = packet.subspan(at, record.size);
    if (record.kind == Class::kService) {
      answer_.clear();
      if (!receiver_.serve(source, record.tag, body, answer_)) return;
      sender_.append(source, Class::kAnswer, record.tag, {answer_});
      answered = true;
    } else if (record.kind == Class::kAnswer) {
      sender_.release(source, Class::kService, receiver_.answered(source, record.tag, body));
    } else if (record.kind == Class::kCollective) {
      receiver_.message(source, body);
    } else if (record.kind == Class::kInquiry) {
      answer_inquiry(source, record.tag);
      answered = true;
    } else if (record.kind == Class::kPresence) {
      take_presence(source, record.tag, body);
    } else {
      ++messages[static_cast<unsigned>(record.kind)];
      bytes[static_cast<unsigned>(record.kind)] += record_bytes(record.size);
    }
  });
  for (unsigned channel = 0; channel < pshm::kChannels; ++channel) {
    if (messages[channel] == 0) continue;
    // A window counts only messages, so they must not keep much else of their packet alive.
    const bool sparse = 2 * (sizeof header + bytes[channel]) < held.size;
    arrivals_[channel].packets.push_back(
        sparse ? held.only(static_cast<Class>(channel), bytes[channel]) : held);
    arrivals_[channel].messages += messages[channel];
  }
  return answered;
}

bool Link::deliver(pshm::Channel channel) {
  Arrivals& arrivals = arrivals_[index(channel)];
  const std::unique_lock guard(arrivals.guard, std::try_to_lock);
  if (!guard) return false;
  const am::HandlerScope scope(channel);
  Lock lock(mutex_);
  const size_t batch = arrivals.packets.size();
  for (size_t i = 0; i < batch; ++i) {
    const Packet held = std::move(arrivals.packets.front());
    arrivals.packets.pop_front();
    lock.unlock();
    unsigned count = 0;
    uint32_t bytes = 0;
    for_each_record({held.data(), held.size}, [&](const RecordHeader& record, size_t at) {
      if (record.kind != class_of(channel)) return;
      am::handlers.deliver({record.tag, {held.data() + at, record.size}});
      ++count;
      bytes += record_bytes(record.size);
    });
    am::HandlerScope::account(channel, count);
    arrivals.messages -= count;
    lock.lock();
    if (sender_.owe(held.source, channel, bytes)) sender_.flush(held.source);
  }
  if (channel == pshm::Channel::kRequest) sender_.flush();  // the replies
  if (sender_.holds_packets()) note_work_started();
  return batch != 0;
}

}  // namespace nabe::link
