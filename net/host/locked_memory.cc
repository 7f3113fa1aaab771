#include "net/host/locked_memory.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace nabe::net {
namespace {

// The capability counts only in the first user namespace, whose inode number is fixed.
bool is_exempt() {
  constexpr ino_t kFirstUserNamespace = 0xEFFFFFFD;
  struct stat status{};
  if (stat("/proc/self/ns/user", &status) == 0 && status.st_ino != kFirstUserNamespace) {
    return false;
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &header, sets) == 0 &&
         (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
}

// The kernel's own count, which includes what other libraries have pinned.
size_t pinned() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmPin:")) return std::strtoull(&line[line.find(':') + 1], {}, 10) << 10;
  }
  return 0;
}

std::string in_kib(size_t bytes) { return std::to_string((bytes + 1023) >> 10) + " KiB"; }

}  // namespace

size_t locked_memory_limit() {
  rlimit limit{};
  const bool binds =
      getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && !is_exempt();
  return binds ? limit.rlim_cur : kUnlimited;
}

std::string describe_locked_memory_limit() {
  return "the limit on locked memory is " + in_kib(locked_memory_limit()) + " (ulimit -l)";
}

void require_lockable(size_t size, size_t reserve, const char* what) {
  const size_t limit = locked_memory_limit();
  if (limit == kUnlimited) return;
  // A range is pinned in whole pages, at both ends.
  const size_t taken = pinned() + reserve + 2 * static_cast<size_t>(getpagesize());
  if (taken <= limit && size <= limit - taken) return;
  throw std::runtime_error(std::string(what) + " needs " + in_kib(size) + ", but " +
                           describe_locked_memory_limit() + ", of which " +
                           in_kib(taken < limit ? limit - taken : 0) + " are left for it");
}

}  // namespace nabe::net
