// What this process may use of its machine, once cgroups and affinity have had their say.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>

namespace nabe {

struct MemoryLimit {
  uint64_t bytes;
  std::string source;  // as a message names it
};

uint64_t physical_memory();
// `root` stands in for "/" in tests.
MemoryLimit memory_limit(const std::string& root = "");
// The soft limit on a resource, such as RLIMIT_FSIZE.
uint64_t limit_on(int resource);
uint64_t address_space_left();
// The CPUs' worth of time that the cgroup allows; UINT_MAX where it sets no quota.
unsigned cpu_quota(const std::string& root = "");
// The CPUs that this thread may run on.
using CpuSet = std::bitset<1024>;
CpuSet allowed_cpus();
// Where this thread is running. A part that the kernel does not tell is zero.
struct Locality {
  uint32_t package;
  uint32_t node;   // of NUMA
  uint32_t cache;  // of the third level
};
Locality current_locality();
// The host's threads that are running or waiting for a CPU, this one among them.
unsigned runnable_threads();
// Processes that the kernel has killed for lack of memory since it started.
uint64_t out_of_memory_kills();
std::string host_name();
bool has_rdma_card();

// A small file's text; empty if it cannot be read.
std::string read_file(const std::string& path);

}  // namespace nabe
