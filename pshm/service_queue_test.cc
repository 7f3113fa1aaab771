#include "pshm/service_queue.h"

#include <gtest/gtest.h>

#include <deque>
#include <thread>
#include <vector>

#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

using Bytes = ServiceQueue::Bytes;

// Member 0 serves. A request is a pattern, and its answer the next tag's.
class ServiceQueueTest : public testing::Test {
 protected:
  static constexpr uint32_t kMembers = 4;

  ServiceQueueTest() {
    for (uint32_t me = 0; me < kMembers; ++me)
      queues.emplace_back(memory.data(),
                          views.emplace_back(doors.data(), kMembers, me, Capacity{}));
  }
  static size_t size_of(uint64_t tag) { return tag % 7 == 0 ? kMaxBody : tag * 37 % 5000; }
  static std::vector<std::byte> body_of(uint64_t tag) {
    std::vector<std::byte> body(size_of(tag));
    fill(body.data(), tag, body.size());
    return body;
  }
  bool ask(uint32_t member, uint64_t tag) {
    const std::vector<std::byte> body = body_of(tag);
    const size_t half = body.size() / 2;
    return queues[member].try_ask(0, tag, {Bytes(body).first(half), Bytes(body).subspan(half)},
                                  size_of(tag + 1));
  }
  bool serve() {
    std::vector<std::byte> answer;
    return queues[0].serve([&](uint32_t /*asker*/, uint64_t tag, Bytes request) {
      EXPECT_TRUE(std::ranges::equal(request, body_of(tag)));
      served.push_back(tag);
      return Bytes(answer = body_of(tag + 1));
    });
  }
  unsigned collect(uint32_t member) {
    unsigned count = 0;
    queues[member].collect([&](uint32_t server, uint64_t tag, Bytes answer) {
      EXPECT_TRUE(server == 0 && std::ranges::equal(answer, body_of(tag + 1)));
      ++count;
    });
    return count;
  }

  Mapping doors = zeroed(Mailboxes::bytes(kMembers));
  Mapping memory = zeroed(ServiceQueue::bytes(kMembers));
  std::deque<Mailboxes> views;
  std::deque<ServiceQueue> queues;
  std::vector<uint64_t> served;
};

TEST_F(ServiceQueueTest, AnAskerThatNeverCollectsIsBoundedAndHoldsUpNobodyElse) {
  for (uint64_t tag = 7; tag <= 28; tag += 7) EXPECT_TRUE(ask(1, tag));
  EXPECT_TRUE(serve());
  EXPECT_FALSE(ask(1, 35));
  EXPECT_TRUE(ask(2, 35) && serve());
  EXPECT_EQ(collect(2), 1U);
  EXPECT_EQ(served, (std::vector<uint64_t>{7, 14, 21, 28, 35}));
}

TEST_F(ServiceQueueTest, AnAnswerWakesItsAsker) {
  Doorbell& bell = views[1].door(1).bell;
  EXPECT_TRUE(ask(1, 1));
  bell.arm();
  serve();
  EXPECT_FALSE(bell.has_sleepers());
}

// A lost wake-up would leave the server asleep for an hour.
TEST_F(ServiceQueueTest, AServerThatSleepsOrNapsAnswersEveryRequest) {
  constexpr uint64_t kEach = 1000;
  std::vector<std::jthread> askers;
  for (uint32_t member = 1; member < kMembers; ++member) {
    askers.emplace_back([this, member] {
      for (uint64_t asked = 0, answered = 0; answered < kEach; std::this_thread::yield()) {
        if (asked < kEach && ask(member, asked)) ++asked;
        answered += collect(member);
        queues[member].hurry_servers();
      }
    });
  }
  while (serve(), served.size() < (kMembers - 1) * kEach)
    served.size() % 2 == 0 ? queues[0].sleep_until_asked() : queues[0].nap(std::chrono::hours(1));
}

}  // namespace
}  // namespace nabe::pshm
