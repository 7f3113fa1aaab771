// What `nabe info` finds out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nabe::command {

struct JobInfo {
  struct Member {
    uint32_t rank;
    int pid;
    uint32_t host;
    uint32_t neighborhood;
    bool bound;
    std::string cpus;
    std::string numa_nodes;
    std::string address;  // this and the rest: on the network, if the job uses one
    std::string card;
    std::string interface;
    std::vector<uint32_t> devices = {};  // among its host's, in the order of its own numbers
  };

  struct Neighborhood {
    uint32_t host;
    std::vector<uint32_t> ranks;
    std::string apart_because;  // empty for the first on its host
  };

  struct Device {
    bool operator==(const Device&) const = default;

    std::string name;
    std::string bus;
    std::string uuid;
    uint64_t memory;
  };

  struct Host {
    std::string name;
    std::string cpu;
    uint32_t packages, numa_nodes, cores, hardware_threads;
    uint64_t memory;
    std::vector<Device> devices = {};  // that any of its ranks can see
  };

  std::string version;
  std::string launcher;
  std::string plugin;  // empty, like the provider, in a job of one neighborhood
  std::string provider;
  std::vector<Host> hosts;
  std::vector<Neighborhood> neighborhoods;
  std::vector<Member> ranks;
  uint64_t fences, records_read, bytes_read;  // what rank 0 asked of the launcher
};

}  // namespace nabe::command
