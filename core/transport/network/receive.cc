// The network transport's receiving half. A packet is checked and served where the plugin has it.
// Its active messages are copied, to wait for a thread that may run handlers.
#include "core/transport/network/network_transport.h"

namespace nabe::network {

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

bool NetworkTransport::pump() {
  if (plugin_.poll() == 0) return false;
  size_t start = 0;
  for (const auto& [source, record] : set_aside_)
    serve(source, record,
          Bytes(bodies_).subspan(std::exchange(start, start + record.size), record.size));
  set_aside_.clear();
  bodies_.clear();
  if (std::exchange(answered_, false)) sender_.flush();
  heat_ = kHeat;
  return true;
}

void NetworkTransport::receive(Bytes bytes) {
  const std::optional<PacketHeader> header = check_header(bytes, expected_);
  if (!header) return;
  if (header->total == bytes.size()) return unpack(bytes);
  if (const std::optional<std::vector<std::byte>> whole = reassembly_.add(*header, bytes))
    unpack(*whole);
}

void NetworkTransport::complete(std::unique_ptr<Transfer> transfer) {
  if (transfer->rank != kNoRank) {
    sender_.append(transfer->rank, class_of(transfer->channel), transfer->tag, {transfer->message});
    answered_ = true;
  }
  lower(transfer->local);
  lower(transfer->done);
}

void NetworkTransport::unpack(Bytes packet) {
  const auto header = load<PacketHeader>(packet.data());
  const Rank source = header.source;
  // It has the job's secret, so a rank counts on it.
  if (!check_records(packet, source)) fail(nullptr, "rank %u sent a damaged packet", source);
  sender_.note_arrival(source, header.serial);
  sender_.release(source, Class::kRequest, header.credit[0]);
  sender_.release(source, Class::kReply, header.credit[1]);

  const Bytes records = packet.subspan(sizeof header);
  std::array<uint64_t, pshm::kChannels> messages = {};
  std::array<size_t, pshm::kChannels> bytes = {};
  for_each_record(records, [&](const RecordHeader& record, size_t at) {
    if (record.kind > Class::kReply)
      return serve_or_set_aside(source, record, records.subspan(at, record.size));
    ++messages[static_cast<unsigned>(record.kind)];
    bytes[static_cast<unsigned>(record.kind)] += record_bytes(record.size);
  });
  for (unsigned channel = 0; channel < pshm::kChannels; ++channel) {
    if (messages[channel] == 0) continue;
    const Arrivals::Batch batch = arrivals_[channel].reserve(source, bytes[channel]);
    copy_records(records, static_cast<Class>(channel), batch.records);
    arrivals_[channel].add(batch, messages[channel]);
  }
}

// Nothing can be sent while the plugin polls, and a small request may have a large answer.
void NetworkTransport::serve_or_set_aside(Rank source, const RecordHeader& record, Bytes body) {
  constexpr size_t kSmall = 1024;
  const bool is_request = record.kind == Class::kService;
  if (!is_request || (body.size() > kSmall && set_aside_.empty()))
    return serve(source, record, body);
  set_aside_.emplace_back(source, record);
  bodies_.append_range(body);
}

void NetworkTransport::serve(Rank source, const RecordHeader& record, Bytes body) {
  if (record.kind == Class::kService) {
    answer_.clear();
    if (!receiver_.serve(source, record.tag, body, answer_)) return;
    sender_.append(source, Class::kAnswer, record.tag, {answer_});
    answered_ = true;
  } else if (record.kind == Class::kAnswer) {
    sender_.release(source, Class::kService,
                    record_bytes(receiver_.take_answer(source, record.tag, body)));
  } else if (record.kind == Class::kCollective) {
    receiver_.take_post(body);
  } else if (record.kind == Class::kInquiry) {
    answer_inquiry(source, record.tag);
    answered_ = true;
  } else {
    take_presence(source, record.tag, body);
  }
}

bool NetworkTransport::deliver(pshm::Channel channel) {
  Arrivals& arrivals = arrivals_[index(channel)];
  const HandlerScope scope(channel);
  const uint64_t sent = this_thread.messages_sent;
  bool delivered = false;
  Arrivals::Batch batch;
  for (size_t left = arrivals.batches(); left-- != 0 && arrivals.take(batch); delivered = true) {
    unsigned count = 0;
    for_each_record(batch.records, [&](const RecordHeader& record, size_t at) {
      receiver_.deliver({record.tag, batch.records.subspan(at, record.size)});
      ++count;
    });
    HandlerScope::account(channel, count);
    arrivals.finish(batch, count);
    lock_.run([this, channel, source = batch.source, bytes = batch.records.size()] {
      if (sender_.owe(source, channel, bytes)) sender_.flush(source);
      if (sender_.holds_packets() && standby_.listening()) note_work_started();
    });
  }
  if (!delivered) return false;
  if (this_thread.messages_sent == sent) return true;
  lock_.run([this] { sender_.flush(); });  // the replies
  return true;
}

}  // namespace nabe::network
