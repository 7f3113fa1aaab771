#include "pshm/biased_lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>

namespace nabe::pshm {

void fence_other_threads() { syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0); }

void BiasedLock::admit_thread() {
  static std::mutex arrivals;
  static bool first = true;
  const std::lock_guard lock(arrivals);
  if (first) {
    first = false;
    // Without the fence below, the first thread cannot be given the short cut.
    crowd_ = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0;
  } else if (!crowd_.exchange(true)) {
    // After this, the first thread either sees `crowd_` or has made its `solo_` visible.
    fence_other_threads();
  }
}

void BiasedLock::yield() { sched_yield(); }

}  // namespace nabe::pshm
