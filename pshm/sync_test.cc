#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "pshm/biased_lock.h"
#include "pshm/doorbell.h"
#include "pshm/presence.h"
#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

// A lost wake-up would sleep for an hour, and so time the test out.
TEST(Doorbell, LosesNoWakeUp) {
  Doorbell::enrol();
  std::array<Doorbell, 2> bells;
  std::atomic<uint32_t> turn = 0;
  const auto play = [&](uint32_t me) {
    for (uint32_t mine = me; mine < 4000; mine += 2) {
      while (turn != mine) {
        const Doorbell::Ticket ticket = bells[me].arm();
        if (turn != mine) bells[me].sleep(ticket, std::chrono::hours(1));
      }
      turn.store(mine + 1, std::memory_order_release);
      bells[1 - me].ring();
    }
  };
  std::thread other(play, 1);
  play(0);
  other.join();
  EXPECT_EQ(turn, 4000U);
}

TEST(BiasedLock, AdmitsOneThreadAtATime) {
  BiasedLock guard;
  uint64_t count = 0;
  const auto work = [&] {
    BiasedLock::admit_thread();
    for (int i = 0; i < 200000; ++i) {
      const std::lock_guard lock(guard);
      ++count;
    }
  };
  {
    const std::jthread a(work);
    const std::jthread b(work);
    const std::jthread c(work);
  }
  EXPECT_EQ(count, 600000U);
}

TEST(Presence, IsLostWhenItsProcessDies) {
  const Mapping memory = zeroed(sizeof(Presence));
  Presence& presence = *memory.as<Presence>();
  EXPECT_FALSE(presence.lost());
  const pid_t child = fork();
  if (child == 0) {
    presence.claim();
    _exit(presence.lost() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(presence.lost());
  EXPECT_TRUE(presence.lost());
}

}  // namespace
}  // namespace nabe::pshm
