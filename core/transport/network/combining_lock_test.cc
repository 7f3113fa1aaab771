#include "core/transport/network/combining_lock.h"

#include <gmock/gmock.h>

#include <mutex>
#include <vector>

namespace nabe::network {
namespace {

TEST(CombiningLocks, RunWorkAtOnceWhenFree) {
  CombiningLock lock;
  std::vector<int> done;
  lock.run([&] { done.push_back(1); });
  lock.hand_over([&] { done.push_back(2); });
  EXPECT_THAT(done, testing::ElementsAre(1, 2));
  EXPECT_TRUE(lock.try_lock());
}

TEST(CombiningLocks, LeaveWorkToTheHolderInOrder) {
  CombiningLock lock;
  std::vector<int> done;
  lock.lock();
  for (int i = 0; i < 3; ++i) {
    lock.run([&, i] {
      EXPECT_FALSE(lock.try_lock());
      done.push_back(i);
      if (i == 0) lock.run([&] { done.push_back(3); });
    });
  }
  EXPECT_THAT(done, testing::IsEmpty());
  lock.unlock();
  EXPECT_THAT(done, testing::ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(lock.counts().handovers, 4U);
}

TEST(CombiningLocks, DoEveryThreadsWorkOnceWithNoThreadWaiting) {
  constexpr unsigned kEach = 20'000;
  CombiningLock lock;
  std::vector<unsigned> next(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(next.size());
    for (unsigned& mine : next) {
      threads.emplace_back([&] {
        for (unsigned i = 0; i < kEach; ++i) {
          lock.run([&mine, i] {
            if (i % 1000 == 0) std::this_thread::yield();
            EXPECT_EQ(mine++, i);
          });
        }
      });
    }
  }
  EXPECT_THAT(next, testing::Each(kEach));
  EXPECT_EQ(lock.counts().waits, 0U);
}

}  // namespace
}  // namespace nabe::network
