#include "core/transport/network/packet.h"

#include <algorithm>

namespace nabe::network {
namespace {

bool check_message(const RecordHeader& record, std::span<const std::byte> body, Rank source) {
  const am::Tag tag(record.tag);
  const unsigned channel = record.kind == Class::kRequest ? am::kRequest : am::kReply;
  const size_t arg_bytes = tag.args() * sizeof(am::Arg);
  if (tag.source() != source || tag.handler() < am::kAm2Handler || tag.args() > am::kMaxArgs ||
      arg_bytes > body.size()) {
    return false;
  }
  const size_t size = body.size() - arg_bytes;
  const unsigned kind = tag.traits() ^ channel;
  if (kind == am::kShort || kind == am::kMedium) return kind == am::kMedium || size == 0;

  am::Landing landing;
  if ((kind & ~am::kCarried) != am::kLong || size < sizeof landing) return false;
  std::memcpy(&landing, &body[size - sizeof landing], sizeof landing);
  return size - sizeof landing == (kind & am::kCarried ? landing.size : 0);
}

}  // namespace

std::optional<PacketHeader> check_header(std::span<const std::byte> bytes,
                                         const Expectations& expected) {
  PacketHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  // Both words always count, so that timing tells nothing.
  const uint64_t difference =
      (header.secret[0] ^ expected.secret[0]) | (header.secret[1] ^ expected.secret[1]);
  if (difference != 0 || header.source >= expected.ranks || header.total > kMaxPacket ||
      uint64_t{header.offset} + bytes.size() > header.total) {
    return std::nullopt;
  }
  return header;
}

bool check_records(std::span<const std::byte> packet, Rank source) {
  for (packet = packet.subspan(sizeof(PacketHeader)); !packet.empty();) {
    RecordHeader record;
    if (packet.size() < sizeof record) return false;
    std::memcpy(&record, packet.data(), sizeof record);
    if (record.kind > Class::kPresence || record_bytes(record.size) > packet.size()) return false;
    if (record.kind <= Class::kReply &&
        !check_message(record, packet.subspan(sizeof record, record.size), source)) {
      return false;
    }
    packet = packet.subspan(record_bytes(record.size));
  }
  return true;
}

void copy_records(std::span<const std::byte> records, Class kind, std::span<std::byte> to) {
  std::byte* out = to.data();
  if (to.size() == records.size()) {
    store(out, records);
    return;
  }
  for_each_record(records, [&](const RecordHeader& record, size_t at) {
    if (record.kind == kind)
      out = store(out, records.subspan(at - sizeof record, record_bytes(record.size)));
  });
}

std::vector<std::vector<std::byte>> split_packet(std::span<const std::byte> packet, size_t limit) {
  PacketHeader header;
  std::memcpy(&header, packet.data(), sizeof header);
  std::vector<std::vector<std::byte>> pieces;
  do {
    const std::span rest = packet.subspan(sizeof header + header.offset);
    const size_t size = std::min(rest.size(), limit - sizeof header);
    std::vector<std::byte>& piece = pieces.emplace_back(sizeof header + size);
    std::memcpy(piece.data(), &header, sizeof header);
    store(piece.data() + sizeof header, rest.first(size));
    header.offset += size;
  } while (sizeof header + header.offset < packet.size());
  return pieces;
}

std::optional<std::vector<std::byte>> Reassembly::add(const PacketHeader& header,
                                                      std::span<const std::byte> piece) {
  const auto entry = partials_.try_emplace({header.source, header.serial}).first;
  Partial& partial = entry->second;
  if (partial.bytes.empty()) partial.bytes.resize(header.total);
  if (partial.bytes.size() != header.total) return std::nullopt;
  store(partial.bytes.data(), piece.first(sizeof header));
  piece = piece.subspan(sizeof header);
  store(partial.bytes.data() + sizeof header + header.offset, piece);
  if ((partial.arrived += piece.size()) < header.total - sizeof header) return std::nullopt;
  return std::move(partials_.extract(entry).mapped().bytes);
}

}  // namespace nabe::network
