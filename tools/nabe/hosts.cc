#include "tools/nabe/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "tools/nabe/host_syntax.h"
#include "tools/nabe/programs.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

using Reader = std::vector<Host> (*)(const std::string& value, const std::string& source);

std::vector<Host> ask(const Words& command) {
  const std::optional<std::string> list = output_of_command(command);
  if (!list) {
    throw std::runtime_error("cannot learn the allocation's hosts: `" + quoted_words(command) +
                             "` is missing or has failed");
  }
  return parse_host_list(*list, quoted_words(command));
}

std::vector<Host> flux_hosts(const std::string& /*value*/, const std::string& /*source*/) {
  return ask({"flux", "getattr", "hostlist"});
}

std::vector<Host> slurm_hosts(const std::string& /*value*/, const std::string& /*source*/) {
  const std::string list = variable("SLURM_JOB_NODELIST");
  return list.empty() ? ask({"scontrol", "show", "hostname"})
                      : parse_host_list(list, "SLURM_JOB_NODELIST");
}

// GASNet knows neither FLUX_URI nor LSB_DJOB_HOSTFILE, which LSF sets when LSB_HOSTS is too long.
constexpr std::array<std::pair<const char*, Reader>, 11> kSources = {{
    {"GASNET_SSH_NODEFILE", read_host_file},
    {"GASNET_SSH_SERVERS", parse_server_list},
    {"GASNET_NODEFILE", read_host_file},
    {"FLUX_URI", flux_hosts},
    {"PBS_NODEFILE", read_host_file},
    {"PE_HOSTFILE", read_host_file},
    {"SSS_HOSTLIST", parse_server_list},
    {"LSB_HOSTS", parse_server_list},
    {"LSB_DJOB_HOSTFILE", read_host_file},
    {"OAR_NODEFILE", read_host_file},
    {"SLURM_JOB_ID", slurm_hosts},
}};

bool keeps_repeats() {
  const std::string text = variable("GASNET_SSH_KEEPDUP");
  const std::optional<bool> flag = trim(text).empty() ? false : parse_flag(text);
  if (flag) return *flag;
  throw UsageError(fmt::format("GASNET_SSH_KEEPDUP is \"{}\"; it takes 0 or 1", printable(text)));
}

// Each name stays where it first appears, with all of its counts.
std::vector<Host> merge_repeats(std::vector<Host> hosts) {
  if (keeps_repeats()) return hosts;
  std::vector<Host> merged;
  std::map<std::string, size_t> places;
  for (const Host& host : hosts) {
    const auto [place, is_new] = places.emplace(host.name, merged.size());
    if (is_new) merged.push_back({host.name});
    merged[place->second].ranks += host.ranks;
    merged[place->second].slots += host.slots;
  }
  return merged;
}

}  // namespace

HostList hosts_from_option(const std::string& text) {
  if (!text.starts_with('@')) return {"--hosts", parse_host_list(text, "--hosts")};
  return {"--hosts", merge_repeats(read_host_file(text.substr(1), "--hosts"))};
}

std::optional<HostList> hosts_from_environment() {
  for (const auto& [name, read] : kSources) {
    const std::string value = variable(name);
    if (!trim(value).empty()) return HostList{name, merge_repeats(read(value, name))};
  }
  return std::nullopt;
}

bool is_this_host(const std::string& name) {
  const auto is = [&](const std::string& other) {
    return strcasecmp(name.c_str(), other.c_str()) == 0;
  };
  const std::string own = host_name();
  return is("localhost") || is("127.0.0.1") || is(own) || is(own.substr(0, own.find('.')));
}

}  // namespace nabe::command
