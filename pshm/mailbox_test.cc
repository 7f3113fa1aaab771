#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "pshm/inbox.h"
#include "pshm/outbox.h"
#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

class MailboxTest : public testing::Test {
 protected:
  MailboxTest() { inbox.open(mailboxes); }
  static bool send(Outbox& outbox, uint64_t tag, Channel channel = Channel::kRequest) {
    const size_t size = tag % 100;
    std::byte* body = outbox.reserve(0, channel, size);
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
  ASSERT_TRUE(send(outbox, 1));
  outbox.sweep();
  EXPECT_EQ(leased(), 1U);
  outbox.sweep();
  EXPECT_EQ(receive(), 1U) << "a returned lane is drained before it is freed";
  EXPECT_EQ(leased(), 0U);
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
    std::vector<std::jthread> threads;
    threads.reserve(kSenders + 2);
    for (uint64_t s = 0; s < kSenders; ++s) {
      threads.emplace_back([&] {
        Outbox outbox(mailboxes);
        for (uint64_t tag = 1; tag <= kEach; ++tag) {
          while (!send(outbox, tag)) std::this_thread::yield();
          if (tag % 50 == 0) {
            outbox.sweep();
            outbox.sweep();
          }
        }
      });
    }
    for (int r = 0; r < 2; ++r) {
      threads.emplace_back([&] {
        Gate::admit_thread();
        for (; received < kSenders * kEach; std::this_thread::yield()) received += receive();
      });
    }
  }
  EXPECT_EQ(received, kSenders * kEach);
  EXPECT_EQ(sum, kSenders * kEach * (kEach + 1) / 2);
}

}  // namespace
}  // namespace nabe::pshm
