#include "core/base/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "core/base/quantity.h"

namespace nabe {
namespace {

// The folders of this process's cgroup and its ancestors, in version 2 and in version 1.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::istringstream lines(read_file(root + "/proc/self/cgroup"));
  for (std::string id, names, path;
       getline(lines, id, ':') && getline(lines, names, ':') && getline(lines, path);) {
    if (!names.empty() && !("," + names + ",").contains("," + controller + ",")) {
      continue;
    }
    const std::string mount = root + "/sys/fs/cgroup" + (names.empty() ? "" : "/" + controller);
    for (; path.size() > 1 && path.front() == '/'; path.resize(path.rfind('/'))) {
      folders.push_back(mount + path + "/");
    }
    folders.push_back(mount + "/");
  }
  return folders;
}

}  // namespace

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

uint64_t physical_memory() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

MemoryLimit memory_limit(const std::string& root) {
  MemoryLimit limit = {physical_memory(), "this host's RAM"};
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      const std::optional<uint64_t> bytes = parse_count(read_file(folder + file));
      if (bytes && *bytes < limit.bytes) limit = {*bytes, "the cgroup limit in " + folder + file};
    }
  }
  return limit;
}

uint64_t address_space_left() {
  const uint64_t limit = limit_on(RLIMIT_AS);
  uint64_t pages = 0;
  plain_stream(read_file("/proc/self/statm")) >> pages;
  return limit - std::min(limit, pages * sysconf(_SC_PAGESIZE));
}

uint64_t limit_on(int resource) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

CpuSet allowed_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return CpuSet().set();  // too many
  return std::bit_cast<CpuSet>(allowed);
}

unsigned cpu_quota(const std::string& root) {
  int64_t cpus = UINT_MAX;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    std::istringstream numbers =
        plain_stream(read_file(folder + "cpu.max") + read_file(folder + "cpu.cfs_quota_us") +
                     read_file(folder + "cpu.cfs_period_us"));
    int64_t quota = 0;
    int64_t period = 0;
    if (numbers >> quota >> period && quota > 0 && period > 0) {
      cpus = std::min(cpus, (quota + period - 1) / period);
    }
  }
  return static_cast<unsigned>(cpus);
}

Locality current_locality() {
  unsigned cpu = 0;
  unsigned node = 0;
  syscall(SYS_getcpu, &cpu, &node, nullptr);
  const auto number_in = [folder = "/sys/devices/system/cpu/cpu" +
                                   std::to_string(cpu)](const char* file) -> uint32_t {
    return parse_count(read_file(folder + file)).value_or(0);
  };
  return {number_in("/topology/physical_package_id"), node, number_in("/cache/index3/id")};
}

// A waiting thread asks, and sees nothing meanwhile, so this does without streams.
unsigned runnable_threads() {
  std::array<char, 128> buffer;
  const int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
  const std::string_view text(buffer.data(),
                              std::max<ssize_t>(read(file, buffer.data(), buffer.size()), 0));
  close(file);
  const std::string_view field = text.substr(text.rfind(' ', text.find('/')) + 1);
  unsigned count = 0;
  std::from_chars(field.begin(), field.end(), count);
  return count;
}

uint64_t out_of_memory_kills() {
  std::istringstream lines = plain_stream(read_file("/proc/vmstat"));
  std::string name;
  for (uint64_t count = 0; lines >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

bool has_rdma_card() {
  std::error_code absent;
  return !std::filesystem::is_empty("/sys/class/infiniband", absent) && !absent;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace nabe
