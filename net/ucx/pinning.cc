#include "net/ucx/pinning.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace nabe::net::ucx {
namespace {

// Its queues have some 10,000 buffers of up to 8 KiB, and its pools grow by a thousand at a time.
constexpr size_t kKeptForUcx = size_t{128} << 20;

// By anyone in this process, such as MPI.
size_t pinned_now() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmPin:" && status >> kibibytes) break;
  }
  return kibibytes << 10;
}

// The kernel exempts the same processes from the limit for locking as for pinning. No page is
// touched.
bool may_lock(size_t bytes) {
  void* range = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return false;
  const bool locked = mlock2(range, bytes, MLOCK_ONFAULT) == 0;
  munmap(range, bytes);
  return locked;
}

}  // namespace

void require_room_to_pin(size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const size_t needed = pinned_now() + bytes + kKeptForUcx;
  if (needed <= limit.rlim_cur || may_lock(needed)) return;
  throw std::runtime_error("UCX needs " + std::to_string(needed >> 10) +
                           " KiB of locked memory, and ulimit -l is " +
                           std::to_string(limit.rlim_cur >> 10));
}

}  // namespace nabe::net::ucx
