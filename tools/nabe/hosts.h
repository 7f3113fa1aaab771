// Lists of hosts: as typed, in files, and from GASNet's variables or a batch allocation.
// A name that comes out holds only letters, digits and "-._@", and does not start with '-'.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nabe::command {

struct Host {
  std::string name;
  uint32_t ranks = 0;  // exactly this many, if not zero
  uint32_t slots = 0;  // no more than this while another host has room, if not zero
};

struct HostList {
  std::string source;  // as a message names it
  std::vector<Host> hosts;
};

// "a,b:4,node[01-16]", or "@FILE". A name that is repeated in the first form stays so.
HostList hosts_from_option(const std::string& text);
// From the first source that is set, in GASNet's order and with its treatment of repeated names.
std::optional<HostList> hosts_from_environment();

bool is_this_host(const std::string& name);

}  // namespace nabe::command
