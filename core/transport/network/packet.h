// What travels between neighborhoods: a header, then records. All ranks share one byte order.
// Nothing in a packet is used until all of it has passed these checks. Where a Long or a service
// may touch is checked when it does, since segments come and go.
#pragma once

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/launch/host/host_state.h"
#include "core/transport/message.h"

namespace nabe::network {

// The first three each have credit of their own, so none waits behind another.
enum class Class : uint32_t {
  kRequest,
  kReply,
  kService,  // served on arrival, by whichever thread is there, and answered
  kAnswer,
  kCollective,  // between collectives, which bound them
  kInquiry,     // whether the receiver has left the job; one at a time
  kPresence,
};
inline constexpr unsigned kCreditClasses = 3;
constexpr Class class_of(pshm::Channel channel) { return static_cast<Class>(channel); }

struct PacketHeader {
  Secret secret;
  Rank source;
  uint32_t total;   // the whole packet's size; more than arrived, for a piece
  uint32_t serial;  // which packet a piece belongs to
  uint32_t offset;  // and where its bytes go
  std::array<uint32_t, pshm::kChannels> credit;
  uint64_t spare;
};

struct RecordHeader {
  uint32_t size;
  Class kind;
  uint64_t tag;
};

inline constexpr size_t kAlignment = 16;
constexpr size_t record_bytes(size_t body) {
  return sizeof(RecordHeader) + pshm::round_up(body, kAlignment);
}
inline constexpr size_t kMaxPacket = sizeof(PacketHeader) + record_bytes(pshm::kMaxBody);
static_assert(sizeof(PacketHeader) % kAlignment == 0);

// What a packet is checked against.
struct Expectations {
  Secret secret;
  Rank ranks;
};

// The header, if it is this job's and its sizes are in range.
std::optional<PacketHeader> check_header(std::span<const std::byte> bytes,
                                         const Expectations& expected);
// Whether every record of a whole packet is well formed.
bool check_records(std::span<const std::byte> packet, Rank source);

// Calls visit(header, offset of the body) for each of the records that follow a checked packet's
// header.
template <class Visit>
void for_each_record(std::span<const std::byte> records, Visit&& visit) {
  for (size_t at = 0; at < records.size();) {
    RecordHeader record;
    std::memcpy(&record, &records[at], sizeof record);
    visit(record, at + sizeof record);
    at += record_bytes(record.size);
  }
}

// Copies those of one class, which fill `to` exactly.
void copy_records(std::span<const std::byte> records, Class kind, std::span<std::byte> to);

// Cuts a packet into pieces of at most `limit` bytes, for a network that takes no larger.
std::vector<std::vector<std::byte>> split_packet(std::span<const std::byte> packet, size_t limit);

class Reassembly {
 public:
  // Takes a piece with a checked header; gives the packet once it is whole.
  std::optional<std::vector<std::byte>> add(const PacketHeader& header,
                                            std::span<const std::byte> piece);

 private:
  struct Partial {
    std::vector<std::byte> bytes;
    size_t arrived = 0;
  };
  std::map<std::pair<Rank, uint32_t>, Partial> partials_;
};

}  // namespace nabe::network
