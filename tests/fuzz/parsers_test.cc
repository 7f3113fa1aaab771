// What arrives from outside the job, or malformed, is dropped before any of it is used.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>

#include "core/health/heartbeat.h"
#include "core/launch/host/local_socket.h"
#include "core/launch/host/memory_request.h"
#include "core/ops/rma/servers.h"
#include "core/transport/network/packet.h"

namespace nabe::network {
namespace {

using Buffer = std::vector<std::byte>;

constexpr Secret kSecret = {11, 12};
constexpr Expectations kExpected = {kSecret, 4};
constexpr uint8_t kShortRequest = am::kShort | am::kRequest;

template <class... Parts>
Buffer join(const Parts&... parts) {
  Buffer bytes((sizeof parts + ...));
  std::byte* out = bytes.data();
  ((std::memcpy(out, &parts, sizeof parts), out += sizeof parts), ...);
  return bytes;
}

// A packet of one record, which is well formed until a test spoils it.
struct Frame {
  Buffer bytes() const {
    Buffer all = join(header, record, body);
    all.resize(size);
    return all;
  }
  bool accepted() const {
    const std::optional<PacketHeader> checked = check_header(bytes(), kExpected);
    return checked && check_records(bytes(), checked->source);
  }

  uint32_t size = sizeof(PacketHeader) + record_bytes(sizeof(am::Landing));
  PacketHeader header = {kSecret, 3, size, 0, 0, {}, 0};
  RecordHeader record = {sizeof(am::Landing), Class::kRequest,
                         am::Tag(3, 200, am::kLong | am::kRequest, 0).bits()};
  am::Landing body = {0x10f8, 8};
};

#define EXPECT_DROPPED(...)         \
  do {                              \
    Frame frame;                    \
    __VA_ARGS__;                    \
    EXPECT_FALSE(frame.accepted()); \
  } while (false)

TEST(Packet, AWellFormedOnePasses) { EXPECT_TRUE(Frame().accepted()); }

TEST(Packet, AnotherJobsIsDropped) {
  EXPECT_DROPPED(frame.header.secret[0] ^= 1);
  EXPECT_DROPPED(frame.header.secret[1] ^= uint64_t{1} << 63);
}

TEST(Packet, GarbageIsDropped) {
  for (size_t size = 0; size < 200; ++size) {
    EXPECT_FALSE(check_header(Buffer(size, static_cast<std::byte>(size * 37)), kExpected));
  }
}

TEST(Packet, BadLengthsAreDropped) {
  EXPECT_DROPPED(frame.size = sizeof(PacketHeader) - 1);
  EXPECT_DROPPED(frame.header.total = frame.size = sizeof(PacketHeader) + 8);
  EXPECT_DROPPED(frame.header.total = frame.size -= 1);
  EXPECT_DROPPED(frame.header.total -= 1);
  EXPECT_DROPPED(frame.header.total = kMaxPacket + 1);
  EXPECT_DROPPED(frame.header.offset = UINT32_MAX);
  EXPECT_DROPPED(frame.record.size = UINT32_MAX);
  EXPECT_DROPPED(frame.record.size -= 1);
  EXPECT_DROPPED(frame.record.tag = am::Tag(3, 200, kShortRequest, 3).bits());
  EXPECT_DROPPED(frame.record.tag = am::Tag(3, 200, kShortRequest, 5).bits());
  EXPECT_DROPPED(frame.record.tag |= am::kCarried);
}

TEST(Packet, BadRanksAreDropped) {
  EXPECT_DROPPED(frame.header.source = 4; frame.record.tag += uint64_t{1} << 32);
  EXPECT_DROPPED(frame.header.source = 2);
}

TEST(Packet, BadHandlersAndKindsAreDropped) {
  EXPECT_DROPPED(frame.record.tag = am::Tag(3, 0, kShortRequest, 4).bits());
  EXPECT_DROPPED(frame.record.tag |= 2 * am::kCarried);
  EXPECT_DROPPED(frame.record.kind = Class::kReply);
  EXPECT_DROPPED(frame.record.kind = static_cast<Class>(7));
}

TEST(Packet, PiecesJoinInAnyOrder) {
  const Buffer packet = Frame().bytes();
  std::vector<Buffer> pieces = split_packet(packet, sizeof(PacketHeader) + 5);
  std::ranges::reverse(pieces);
  Reassembly reassembly;
  Buffer whole;
  for (const Buffer& piece : pieces) {
    ASSERT_TRUE(whole.empty() && check_header(piece, kExpected));
    whole = reassembly.add(load<PacketHeader>(piece.data()), piece).value_or(Buffer());
  }
  ASSERT_EQ(whole.size(), packet.size());
  EXPECT_TRUE(std::equal(whole.begin() + sizeof(PacketHeader), whole.end(),
                         packet.begin() + sizeof(PacketHeader)));
}

TEST(Service, NothingIsDoneUnlessAllLiesInTheSegment) {
  std::array<uint64_t, 2> words = {};
  const auto base = reinterpret_cast<uintptr_t>(words.data());
  Buffer answer;
  const auto served = [&](rma::Service service, const Buffer& request) {
    return rma::serve(service, request, {base, sizeof words}, answer);
  };
  const auto scatter = [&](uintptr_t second) {
    return served(rma::Service::kScatter,
                  join(uint64_t{1}, uint64_t{2}, rma::FullRun{0, {base, 0, 8, 1}}, second,
                       uint64_t{sizeof(rma::FullRun) + sizeof second}));
  };
  EXPECT_FALSE(scatter(base + 9));
  EXPECT_FALSE(served(rma::Service::kGather, join(rma::FullRun{0, {base, -8, 8, 2}})));
  EXPECT_FALSE(served(rma::Service::kGather, join(rma::FullRun{0, {base, PTRDIFF_MIN, 8, 3}})));
  EXPECT_FALSE(served(rma::Service::kGather, join(base))) << "a piece with no size before it";
  EXPECT_FALSE(served(rma::Service::kGather, join(uintptr_t{0}, base)))
      << "a run that is cut short";
  EXPECT_FALSE(served(rma::Service::kAtomic, join(rma::AtomicRequest{base + 2, 0, 0, {}, {}})));
  EXPECT_FALSE(served(rma::Service::kAtomic, join(rma::AtomicRequest{base + 16, 0, 0, {}, {}})));
  EXPECT_TRUE(words[0] == 0 && answer.empty());
  EXPECT_TRUE(scatter(base + 8) && words[0] == 1 && words[1] == 2);
}

TEST(Rendezvous, OnlyAMemberWithTheSecretIsLetIn) {
  EXPECT_EQ(check_memory_request(join(MemoryRequest{kSecret, 1}), kSecret, 2), 1U);
  for (const Buffer& request :
       {join(MemoryRequest{{11, 13}, 1}), join(MemoryRequest{kSecret, 2}),
        join(MemoryRequest{kSecret, 3}), join(MemoryRequest{kSecret, 1}, 'x'), Buffer()}) {
    EXPECT_FALSE(check_memory_request(request, kSecret, 2));
  }
}

TEST(Rendezvous, AnotherUserIsTurnedAway) {
  const std::string name = "nabe-test/" + std::to_string(random_secret()[0]);
  const pshm::Descriptor listener = listen_locally(name);
  if (seteuid(65534) != 0) GTEST_SKIP() << "this process cannot become another user";
  EXPECT_FALSE(connect_locally(name));
  ASSERT_EQ(seteuid(getuid()), 0);
  EXPECT_FALSE(accept_locally(listener));
  const pshm::Descriptor member = connect_locally(name);
  EXPECT_TRUE(member && accept_locally(listener));
}

TEST(Heartbeat, ANoticeNeedsTheSecretAndKnownRanks) {
  const Notice notice = {kSecret, 3, {}, 1, 7, 0, 0};
  EXPECT_TRUE(parse_notice(bytes_of(notice), kSecret, 4) == notice);
  EXPECT_FALSE(parse_notice(bytes_of(notice), {11, 13}, 4));
  EXPECT_FALSE(parse_notice(bytes_of(notice), kSecret, 3));
  EXPECT_FALSE(parse_notice(bytes_of(notice).first(20), kSecret, 4));
}

}  // namespace
}  // namespace nabe::network
