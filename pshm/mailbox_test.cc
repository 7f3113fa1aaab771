#include <gtest/gtest.h>
#include <sys/stat.h>

#include <deque>
#include <set>
#include <thread>
#include <vector>

#include "pshm/inbox.h"
#include "pshm/outbox.h"
#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

class MailboxTest : public testing::Test {
 protected:
  MailboxTest() {
    BiasedLock::admit_thread();
    inbox.open(mailboxes);
  }
  static bool send(Outbox& outbox, uint64_t tag, Channel channel = Channel::kRequest) {
    const size_t size = tag % 100;
    std::byte* body = outbox.reserve(0, channel, size, Outbox::IfFull::kGivesUp);
    if (!body) return false;
    fill(body, tag, size);
    outbox.commit(0, channel, tag, size, size);
    return true;
  }
  unsigned receive() {
    unsigned count = 0;
    for (Inbox::Queues queues = inbox.ready() & Inbox::queues_of(Channel::kRequest); queues != 0;
         queues &= queues - 1) {
      count += inbox.drain(
          std::countr_zero(queues), [](uint32_t) {},
          [this](Message message) {
            EXPECT_TRUE(intact(message));
            sum += message.tag;
          });
    }
    return count;
  }
  uint32_t leased() const { return mailboxes.door(0).leases.state().bits; }

  Mapping memory = zeroed(Mailboxes::bytes(1));
  Mailboxes mailboxes{memory.data(), 1, 0, {.slots = 2, .arena = 256}};
  Inbox inbox;
  std::atomic<uint64_t> sum = 0;
};

TEST_F(MailboxTest, ABusySenderLeasesALaneAndAnIdleOneGivesItBack) {
  Outbox outbox(mailboxes);
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(send(outbox, i) && receive() == 1);
  for (int i = 0; i < 5; ++i) {
    outbox.sweep();
    ASSERT_TRUE(send(outbox, 1) && receive() == 1);
  }
  outbox.sweep();
  EXPECT_EQ(leased(), 1U);
  outbox.sweep();
  EXPECT_EQ(receive(), 0U);
  EXPECT_EQ(leased(), 0U);
  EXPECT_TRUE(send(outbox, 1) && receive() == 1) << "the sender is back on the ring";
}

TEST_F(MailboxTest, LightTrafficFromManySendersBacksLittleAndIdleLanesFreeTheirGrowth) {
  const Descriptor file = create_file("mailbox", Mailboxes::bytes(1));
  const Mapping shared(file, 0, Mailboxes::bytes(1));
  mailboxes = {shared.data(), 1, 0, {}};
  inbox.open(mailboxes);
  const auto backed_kib = [&] {
    struct stat status = {};
    fstat(file.get(), &status);
    return status.st_blocks / 2;
  };
  std::deque<Outbox> senders;
  const auto each_sends = [&](int count) {
    for (Outbox& outbox : senders) {
      for (int i = 0; i < count; ++i) {
        std::byte* body = nullptr;
        while (!(body = outbox.reserve(0, Channel::kRequest, 1500, Outbox::IfFull::kGivesUp)))
          receive();
        fill(body, 1, 1500);
        outbox.commit(0, Channel::kRequest, 1, 1500, 1500);
      }
    }
    receive();
  };
  for (int i = 0; i < 16; ++i) senders.emplace_back(mailboxes);
  each_sends(40);
  EXPECT_LT(backed_kib(), 320);
  each_sends(8000);
  EXPECT_GT(backed_kib(), 1500);
  for (Outbox& outbox : senders) {
    outbox.sweep();
    outbox.sweep();
  }
  EXPECT_LT(backed_kib(), 600);
}

TEST_F(MailboxTest, AWatchedWordChangesWithEachMessageOnARingOrInALane) {
  std::vector<std::pair<const void*, uint64_t>> words;
  const auto watch = [&] {
    words.clear();
    return inbox.watch([&](const void* word, uint64_t value) { words.emplace_back(word, value); });
  };
  const auto changed = [&] {
    return std::ranges::any_of(
        words, [](const auto& each) { return Watch::load_pair(each.first) != each.second; });
  };
  {
    Outbox outbox(mailboxes);
    for (int i = 0; i < 60; ++i) {
      if (i % 3 == 0) inbox.forget_empty_rings();
      ASSERT_TRUE(watch());
      EXPECT_FALSE(changed());
      ASSERT_TRUE(send(outbox, i));
      EXPECT_TRUE(changed()) << i;
      EXPECT_FALSE(watch());
      ASSERT_EQ(receive(), 1U);
    }
    ASSERT_TRUE(leased() == 1 && watch());
  }
  EXPECT_TRUE(changed()) << "a lane that has been given back is work too";
  EXPECT_FALSE(watch());
}

TEST_F(MailboxTest, AnEndedSendersLaneIsDrainedBeforeItIsFreed) {
  {
    Outbox outbox(mailboxes);
    for (int i = 0; i < 40; ++i) ASSERT_TRUE(send(outbox, i) && receive() == 1);
    ASSERT_TRUE(send(outbox, 1));
  }
  EXPECT_EQ(receive(), 1U);
  EXPECT_EQ(leased(), 0U);
}

TEST_F(MailboxTest, AFullLaneIsNotIdle) {
  Outbox outbox(mailboxes);
  for (int i = 0; i < 40; ++i) send(outbox, 1);
  for (int i = 0; i < 100; ++i) {
    outbox.sweep();
    EXPECT_FALSE(send(outbox, 1));
  }
  EXPECT_EQ(leased(), 1U);
}

TEST_F(MailboxTest, ALaneWithAnOpenReservationIsNotIdle) {
  Outbox outbox(mailboxes);
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(send(outbox, i) && receive() == 1);
  outbox.sweep();
  std::byte* body = outbox.reserve(0, Channel::kRequest, 99, Outbox::IfFull::kGivesUp);
  for (int i = 0; i < 5; ++i) outbox.sweep();
  EXPECT_EQ(leased(), 1U);
  fill(body, 99, 99);
  outbox.commit(0, Channel::kRequest, 99, 99, 99);
  EXPECT_EQ(receive(), 1U);
}

TEST_F(MailboxTest, TheDoorNamesARingForAsLongAsItHasAMessage) {
  const std::atomic<uint32_t>& used = mailboxes.door(0).rings_used;
  Outbox outbox(mailboxes);
  ASSERT_TRUE(send(outbox, 1));
  inbox.forget_empty_rings();
  EXPECT_EQ(used, Door::ring_bit(index(Channel::kRequest)));
  EXPECT_EQ(receive(), 1U);
  inbox.forget_empty_rings();
  EXPECT_EQ(used, 0U);
}

TEST_F(MailboxTest, FullRequestQueuesLeaveRoomForReplies) {
  Outbox outbox(mailboxes);
  for (int i = 0; i < 100; ++i) send(outbox, 1);
  EXPECT_FALSE(send(outbox, 1));
  EXPECT_TRUE(send(outbox, 1, Channel::kReply));
}

TEST_F(MailboxTest, MoreSendersThanLanesAndSeveralReceiversLoseNothing) {
  constexpr uint64_t kSenders = Leases::kLanesPerChannel + 3;
  constexpr uint64_t kEach = 3000;
  std::atomic<uint64_t> received = 0;
  {
    std::deque<Outbox> outboxes;
    std::vector<std::jthread> threads;
    threads.reserve(kSenders + 3);
    for (uint64_t s = 0; s < kSenders; ++s) {
      threads.emplace_back([&outbox = outboxes.emplace_back(mailboxes)] {
        for (uint64_t tag = 1; tag <= kEach; ++tag) {
          while (!send(outbox, tag)) std::this_thread::yield();
          for (int i = 0; tag % 50 == 0 && i < 4; ++i) std::this_thread::yield();
        }
      });
    }
    threads.emplace_back([&] {
      for (; received < kSenders * kEach; std::this_thread::yield()) {
        for (Outbox& outbox : outboxes) outbox.sweep();
      }
    });
    for (int r = 0; r < 2; ++r) {
      threads.emplace_back([&] {
        BiasedLock::admit_thread();
        for (; received < kSenders * kEach; std::this_thread::yield()) received += receive();
      });
    }
  }
  EXPECT_EQ(received, kSenders * kEach);
  EXPECT_EQ(sum, kSenders * kEach * (kEach + 1) / 2);
}

// Member 0 receives, and its four large cells are taken.
class FullRing : public testing::Test {
 protected:
  static constexpr uint32_t kMembers = 80;
  static constexpr size_t kLarge = 5000;

  FullRing() {
    BiasedLock::admit_thread();
    for (uint32_t me = 0; me < kMembers; ++me)
      outboxes.emplace_back(views.emplace_back(memory.data(), kMembers, me, Capacity{}));
    inbox.open(views[0]);
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(send(0));
  }
  bool send(uint32_t member, Outbox::IfFull if_full = Outbox::IfFull::kWaits) {
    if (!outboxes[member].reserve(0, Channel::kRequest, kLarge, if_full)) return false;
    outboxes[member].commit(0, Channel::kRequest, 0, kLarge, kLarge);
    return true;
  }
  void fail_and_sleep(uint32_t member, Outbox::IfFull if_full = Outbox::IfFull::kWaits) {
    EXPECT_FALSE(send(member, if_full));
    bell(member).arm();
  }
  unsigned receive() {
    return inbox.drain(Leases::kLanes, [](uint32_t) {}, [](Message) {});
  }
  Doorbell& bell(uint32_t member) const { return views[0].door(member).bell; }

  Mapping memory = zeroed(Mailboxes::bytes(kMembers));
  std::deque<Mailboxes> views;
  std::deque<Outbox> outboxes;
  Inbox inbox;
};

TEST_F(FullRing, EachFreedCellWakesOneSleeperUntilAllHaveSent) {
  std::set<uint32_t> asleep;
  for (uint32_t member = 1; member < kMembers; ++member) {
    fail_and_sleep(member);
    asleep.insert(member);
  }
  while (!asleep.empty()) {
    const size_t expected = std::min<size_t>(receive(), asleep.size());
    ASSERT_NE(expected, 0U);
    ASSERT_EQ(
        std::erase_if(
            asleep, [&](uint32_t member) { return !bell(member).has_sleepers() && send(member); }),
        expected);
  }
}

TEST_F(FullRing, SendersThatGaveUpAreWokenAndTakeNobodysTurn) {
  for (uint32_t member = 1; member < 10; ++member) fail_and_sleep(member, Outbox::IfFull::kGivesUp);
  fail_and_sleep(10);
  receive();
  for (uint32_t member = 1; member <= 10; ++member) EXPECT_FALSE(bell(member).has_sleepers());
}

TEST_F(FullRing, ASenderThatGetsALaneInsteadPassesItsTurnOn) {
  for (int i = 0; i < 14; ++i) EXPECT_FALSE(send(1));
  for (uint32_t member = 1; member <= 5; ++member) fail_and_sleep(member);
  receive();
  EXPECT_TRUE(bell(5).has_sleepers());
  EXPECT_TRUE(send(1));
  EXPECT_FALSE(bell(5).has_sleepers());
}

TEST_F(FullRing, ACancelledCellWakesASleeper) {
  receive();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(send(0));
  ASSERT_TRUE(outboxes[1].reserve(0, Channel::kRequest, kLarge, Outbox::IfFull::kWaits));
  fail_and_sleep(2);
  outboxes[1].cancel(0, Channel::kRequest);
  EXPECT_FALSE(bell(2).has_sleepers());
}

}  // namespace
}  // namespace nabe::pshm
