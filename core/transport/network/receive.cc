// The network transport's receiving half: packets are checked and sorted on arrival, and their
// active messages wait, in private memory that the sender's credit bounds, for a thread that may
// run handlers.
#include "core/base/fail.h"
#include "core/transport/network/network_transport.h"

namespace nabe::network {

NetworkTransport::Packet::Packet(Rank from, size_t bytes)
    : source(from),
      size(bytes),
      packet(std::make_shared_for_overwrite<Aligned[]>(bytes / kAlignment + 1)) {}

NetworkTransport::Packet NetworkTransport::Packet::only(Class kind, size_t bytes) const {
  const Packet part(source, sizeof(PacketHeader) + bytes);
  std::byte* out = part.data() + sizeof(PacketHeader);
  for_each_record({data(), size}, [&](const RecordHeader& record, size_t at) {
    if (record.kind == kind)
      out = store(out, {data() + at - sizeof record, record_bytes(record.size)});
  });
  return part;
}

nabe_net_events NetworkTransport::events_for(NetworkTransport* transport) {
  return {
      transport,
      [](void* self, const void* packet, size_t size) {
        static_cast<NetworkTransport*>(self)->receive(
            {static_cast<const std::byte*>(packet), size});
      },
      [](void* self, void* cookie) {
        static_cast<NetworkTransport*>(self)->complete(
            std::unique_ptr<Transfer>(static_cast<Transfer*>(cookie)));
      },
      [](void* self, uint64_t peer, const char* why) {
        static_cast<NetworkTransport*>(self)->plugin_.report(peer, why);
      },
  };
}

// The plugin may not be called from here, so this only sets things aside for pump().
void NetworkTransport::receive(Bytes bytes) {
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

void NetworkTransport::complete(std::unique_ptr<Transfer> transfer) {
  completed_.push_back(std::move(transfer));
}

bool NetworkTransport::pump() {
  if (plugin_.poll() == 0) return false;
  bool to_send = false;
  for (const Packet& received : received_) to_send |= unpack(received);
  received_.clear();
  for (const std::unique_ptr<Transfer>& transfer : completed_) {
    if (transfer->rank != kNoRank) {
      sender_.append(transfer->rank, class_of(transfer->channel), transfer->tag,
                     {transfer->message});
      to_send = true;
    }
    lower(transfer->local);
    lower(transfer->done);
  }
  completed_.clear();
  if (to_send) sender_.flush();
  heat_ = kHeat;
  return true;
}

bool NetworkTransport::unpack(const Packet& received) {
  const Rank source = received.source;
  const Bytes packet(received.data(), received.size);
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
      sender_.release(source, Class::kService,
                      record_bytes(receiver_.take_answer(source, record.tag, body)));
    } else if (record.kind == Class::kCollective) {
      receiver_.take_post(body);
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
    // Credit counts only messages, so they must not keep much else of their packet alive.
    const bool sparse = 2 * (sizeof header + bytes[channel]) < received.size;
    arrivals_[channel].packets.push_back(
        sparse ? received.only(static_cast<Class>(channel), bytes[channel]) : received);
    arrivals_[channel].messages += messages[channel];
  }
  return answered;
}

bool NetworkTransport::deliver(pshm::Channel channel) {
  Arrivals& arrivals = arrivals_[index(channel)];
  const std::unique_lock guard(arrivals.guard, std::try_to_lock);
  if (!guard) return false;
  const HandlerScope scope(channel);
  Lock lock(mutex_);
  const size_t batch = arrivals.packets.size();
  for (size_t i = 0; i < batch; ++i) {
    const Packet received = std::move(arrivals.packets.front());
    arrivals.packets.pop_front();
    lock.unlock();
    unsigned count = 0;
    uint32_t bytes = 0;
    for_each_record({received.data(), received.size}, [&](const RecordHeader& record, size_t at) {
      if (record.kind != class_of(channel)) return;
      receiver_.deliver({record.tag, {received.data() + at, record.size}});
      ++count;
      bytes += record_bytes(record.size);
    });
    HandlerScope::account(channel, count);
    arrivals.messages -= count;
    lock.lock();
    if (sender_.owe(received.source, channel, bytes)) sender_.flush(received.source);
  }
  if (channel == pshm::Channel::kRequest) sender_.flush();  // the replies
  if (sender_.holds_packets()) note_work_started();
  return batch != 0;
}

}  // namespace nabe::network
