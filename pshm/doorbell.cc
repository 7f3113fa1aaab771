#include "pshm/doorbell.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace nabe::pshm {

void futex_wait(const std::atomic<uint32_t>& word, uint32_t expected,
                std::chrono::nanoseconds timeout) {
  const timespec limit = {timeout.count() / std::nano::den, timeout.count() % std::nano::den};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &limit, nullptr, 0);
}

void futex_wake_all(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

// Where membarrier is denied, a rare lost wake-up costs one sleep's time-out.
void Doorbell::enrol() { syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0); }

Doorbell::Ticket Doorbell::arm() {
  const uint32_t armed = word_.fetch_or(kArmed) | kArmed;
  syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0);
  return Ticket{armed};
}

void Doorbell::wake() {
  uint32_t word = word_.load(std::memory_order_relaxed);
  if ((word & kArmed) && word_.compare_exchange_strong(word, word + 1)) futex_wake_all(word_);
}

}  // namespace nabe::pshm
