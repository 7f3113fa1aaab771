// Flow control and packet assembly, on a fake wire and a fake clock.
#include "core/transport/network/sender.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace nabe::network {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using Tags = std::vector<uint64_t>;

constexpr Secret kSecret = {11, 22};
constexpr Rank kMe = 0, kPeer = 1, kOther = 2;
constexpr uint32_t kCredit = 4096;
constexpr size_t kBody = 1024 - sizeof(RecordHeader);  // so that four records use up the credit

Clock::time_point fake_time;

struct FakeWire final : Wire {
  size_t packet_size() const override { return limit; }
  uint64_t add_peer(Rank rank) override { return has_addresses ? rank : NABE_NET_NO_PEER; }
  bool send(uint64_t /*peer*/, Bytes packet) override {
    EXPECT_LE(packet.size(), limit);
    if (has_room) packets.emplace_back(packet.begin(), packet.end());
    return has_room;
  }

  size_t limit = kMaxPacket;
  bool has_addresses = true;
  bool has_room = true;
  std::vector<std::vector<std::byte>> packets;
};

class Sending : public testing::Test {
 protected:
  bool send(uint64_t tag, size_t size = 8, Class kind = Class::kService, Rank to = kPeer) {
    const std::vector body(size, static_cast<std::byte>(tag));
    return sender.try_send(to, kind, tag, {body}, size);
  }

  // The tags in each packet that has left since the last call, which are checked as on arrival.
  std::vector<Tags> arrived() {
    std::vector<Tags> all;
    for (std::vector<std::byte>& bytes : std::exchange(wire.packets, {})) {
      const std::optional<PacketHeader> checked = check_header(bytes, {kSecret, 3});
      if (!checked) throw std::runtime_error("a header is wrong");
      header = *checked;
      if (header.total != bytes.size())
        bytes = reassembly.add(header, bytes).value_or(std::vector<std::byte>());
      if (bytes.empty()) continue;
      EXPECT_TRUE(check_records(bytes, kMe));
      Tags& tags = all.emplace_back();
      const Bytes records = Bytes(bytes).subspan(sizeof header);
      for_each_record(records, [&](const RecordHeader& record, size_t at) {
        EXPECT_THAT(records.subspan(at, record.size),
                    testing::Each(static_cast<std::byte>(record.tag)));
        tags.push_back(record.tag);
      });
    }
    return all;
  }

  FakeWire wire;
  Sender sender{wire, kSecret, kMe, kCredit, [] { return fake_time; }};
  Reassembly reassembly;
  PacketHeader header = {};  // the latest
};

using FlowControl = Sending;
using Packets = Sending;

TEST_F(FlowControl, RefusesOnceTheCreditIsUsedUpAndUntilSomeReturns) {
  for (uint64_t tag = 0; tag < 4; ++tag) EXPECT_TRUE(send(tag, kBody));
  EXPECT_FALSE(send(4, kBody));
  EXPECT_THAT(arrived(), ElementsAre(Tags{0}, Tags{1, 2, 3})) << "a refusal sends what was held";
  sender.release(kPeer, Class::kService, 1024);
  EXPECT_TRUE(send(5, kBody));
  EXPECT_FALSE(send(6));
}

TEST_F(FlowControl, SaysWhetherEveryPeerHasCredit) {
  sender.charge(kPeer, Class::kRequest, kCredit);
  sender.charge(kOther, Class::kRequest, 2 * kCredit);
  EXPECT_TRUE(sender.all_have_room(Class::kReply));
  sender.release(kPeer, Class::kRequest, 1);
  sender.release(kOther, Class::kRequest, kCredit);
  EXPECT_FALSE(sender.all_have_room(Class::kRequest));
  sender.release(kOther, Class::kRequest, 1);
  EXPECT_TRUE(sender.all_have_room(Class::kRequest));
}

TEST_F(Packets, OfAShortBurstThatWasOnceLeftBehindLeaveAtOnceUntilThereIsALongOne) {
  const auto packets_sent_by = [&](uint64_t records) {
    sender.flush();
    arrived();
    sender.note_pause();
    for (uint64_t tag = 0; tag < records; ++tag) send(tag);
    return arrived().size();
  };
  EXPECT_EQ(packets_sent_by(3), 1U);
  sender.note_left_behind();
  EXPECT_EQ(packets_sent_by(3), 3U);
  EXPECT_FALSE(sender.holds_packets());
  EXPECT_EQ(packets_sent_by(Sender::kShortBurst + 1), 3U);
  sender.note_left_behind();
  EXPECT_EQ(packets_sent_by(3), 1U);
}

TEST_F(FlowControl, AdmitsOneRecordThatIsLargerThanTheCredit) {
  EXPECT_TRUE(send(1, 60000));
  sender.release(kPeer, Class::kService, 50000);
  EXPECT_FALSE(send(2));
}

TEST_F(FlowControl, KeepsEachPeerAndEachClassApart) {
  sender.charge(kPeer, Class::kRequest, kCredit);
  EXPECT_FALSE(sender.has_room(kPeer, Class::kRequest));
  EXPECT_TRUE(sender.has_room(kPeer, Class::kReply));
  EXPECT_TRUE(sender.has_room(kPeer, Class::kService));
  EXPECT_TRUE(sender.has_room(kOther, Class::kRequest));
}

TEST_F(FlowControl, GainsNothingFromMoreCreditThanWasTaken) {
  sender.release(kPeer, Class::kService, 1 << 20);
  EXPECT_TRUE(send(1, kCredit));
  EXPECT_FALSE(send(2));
}

TEST_F(FlowControl, ReturnsCreditWithTheNextPacketOrAloneOnceItIsAQuarter) {
  EXPECT_FALSE(sender.owe(kPeer, Channel::kRequest, 100));
  EXPECT_FALSE(sender.owe(kPeer, Channel::kReply, 200));
  EXPECT_FALSE(sender.holds_packets());
  send(1);
  EXPECT_THAT(arrived(), ElementsAre(Tags{1}));
  EXPECT_THAT(header.credit, ElementsAre(100, 200));

  EXPECT_TRUE(sender.owe(kPeer, Channel::kReply, kCredit / 4));
  sender.flush(kPeer);
  EXPECT_THAT(arrived(), ElementsAre(Tags{}));
  EXPECT_THAT(header.credit, ElementsAre(0, kCredit / 4));
}

TEST_F(Packets, ALoneRecordLeavesAtOnceAndThoseThatFollowItShareOne) {
  for (uint64_t tag = 1; tag <= 3; ++tag) send(tag);
  EXPECT_THAT(arrived(), ElementsAre(Tags{1}));
  EXPECT_EQ(sender.oldest(), fake_time);
  EXPECT_TRUE(sender.flush());
  EXPECT_THAT(arrived(), ElementsAre(Tags{2, 3}));
  EXPECT_EQ(sender.oldest(), Clock::time_point::max());
}

TEST_F(Packets, ARecordIsLoneAgainAfterAGapOrAPause) {
  send(1);
  fake_time += Sender::kBurstGap - 1ns;
  EXPECT_TRUE(sender.in_burst(kPeer));
  EXPECT_FALSE(sender.in_burst(kOther));
  fake_time += 1ns;
  send(2);
  sender.note_pause();
  send(3);
  EXPECT_THAT(arrived(), ElementsAre(Tags{1}, Tags{2}, Tags{3}));
}

TEST_F(Packets, AFullOneLeavesWhenTheNextRecordDoesNotFit) {
  const std::vector body(30000, std::byte{7});
  for (int i = 0; i < 3; ++i) sender.append(kPeer, Class::kCollective, 7, {body});
  EXPECT_THAT(arrived(), ElementsAre(Tags{7, 7}));
}

TEST_F(Packets, WaitInOrderForAnAddressAndForRoom) {
  wire.has_addresses = wire.has_room = false;
  send(1);
  send(2);
  EXPECT_FALSE(sender.flush());
  wire.has_addresses = true;
  EXPECT_FALSE(sender.flush());
  EXPECT_TRUE(sender.holds_packets());
  wire.has_room = true;
  EXPECT_TRUE(sender.flush());
  EXPECT_THAT(arrived(), ElementsAre(Tags{1}, Tags{2}));
  EXPECT_FALSE(sender.holds_packets());
}

TEST_F(Packets, AreCutForASmallWireAndJoinedInAnyOrder) {
  wire.limit = 256;
  send(1, 1000);
  send(2, 1500);
  sender.flush();
  sender.flush();
  std::ranges::reverse(wire.packets);
  EXPECT_THAT(arrived(), ElementsAre(Tags{2}, Tags{1}));
}

TEST_F(Packets, FromAPeerAreAllHereOnlyWhenNoSerialNumberIsMissing) {
  sender.note_arrival(kPeer, 0);
  sender.note_arrival(kPeer, 2);
  EXPECT_FALSE(sender.has_all_from(kPeer));
  sender.note_arrival(kPeer, 1);
  EXPECT_TRUE(sender.has_all_from(kPeer));
}

}  // namespace
}  // namespace nabe::network
