#include "core/base/settings.h"

#include <array>
#include <bit>
#include <cstdlib>

#include "core/base/limits.h"

namespace nabe {
namespace {

std::string_view value_of(const char* name) {
  const char* text = std::getenv(name);
  return trim(text ? text : "");
}

template <auto kField, uint32_t kLeast, uint32_t kMost>
bool count(std::string_view text, Settings& into) {
  const std::optional<uint64_t> value = parse_count(text);
  if (!value || *value < kLeast || *value > kMost) return false;
  into.*kField = static_cast<uint32_t>(*value);
  return true;
}

template <auto kField, auto kParse>
bool parsed(std::string_view text, Settings& into) {
  const auto value = kParse(text);
  // Some fields are optional themselves.
  if (value) into.*kField = *value;  // NOLINT(bugprone-optional-value-conversion)
  return value.has_value();
}

template <auto kField>
bool verbatim(std::string_view text, Settings& into) {
  into.*kField = text;
  return true;
}

bool polling_threads(std::string_view text, Settings& into) {
  const std::optional<bool> flag = parse_flag(text);
  if (flag) into.polling_threads = *flag ? 1 : 0;
  return flag || count<&Settings::polling_threads, 0, kMaxPollingThreads>(text, into);
}

bool queue_depth(std::string_view text, Settings& into) {
  return count<&Settings::queue_depth, 2, 512>(text, into) && std::has_single_bit(into.queue_depth);
}

bool network_timeout(std::string_view text, Settings& into) {
  return parsed<&Settings::network_timeout, parse_duration>(text, into) &&
         into.network_timeout >= std::chrono::seconds(2) &&
         into.network_timeout <= std::chrono::hours(24);
}

static_assert(kMaxRanksPerHost == 4096 && kMaxPollingThreads == 64, "the table quotes these");

constexpr auto kTable = std::to_array<Setting>({
    {"GASNET_PSHM_NODES", "1", "a count from 1 to 4096",
     "Ranks to start when the program is run without a launcher.",
     count<&Settings::ranks, 1, kMaxRanksPerHost>},
    {"GASNET_SUPERNODE_MAXSIZE", "0", "a count, or 0 for no limit",
     "The most ranks in one neighborhood. Must match on all ranks.",
     count<&Settings::neighborhood_size, 0, kNoRank>},
    {"GASNET_MAX_SEGSIZE", "",
     "a size such as 4GB or a fraction of memory such as 0.5, then /P (each process, the default) "
     "or /H (each host)",
     "The largest segment. Unset, a host's segments together may fill its memory, and a rank is "
     "offered 0.85/H.",
     parsed<&Settings::max_segment, parse_memory_share>},
    {"GASNET_BACKTRACE", "", "yes or no",
     "Whether a fatal error or a crash prints a backtrace. Unset, only a crash does.",
     parsed<&Settings::backtrace, parse_flag>},
    {"GASNET_FREEZE_ON_ERROR", "no", "yes or no",
     "Makes a failing rank wait for a debugger instead of ending the job.",
     parsed<&Settings::freeze_on_error, parse_flag>},
    {"GASNET_VERBOSEENV", "no", "yes or no", "Makes rank 0 print these settings at start-up.",
     parsed<&Settings::verbose, parse_flag>},
    {"NABE_POLLING_THREADS", "0", "a count from 0 to 64",
     "Threads in each PAR rank that run handlers while the program computes.", polling_threads},
    {"NABE_QUEUE_DEPTH", "512", "a power of two from 2 to 512",
     "Messages in one queue. Small values test back-pressure. Must match on all ranks.",
     queue_depth},
    {"NABE_SMALL_TEAM", "1024", "a number from 1 to 16777216",
     "Neighbours share one copy of a larger team's tables, which is slower to make. Must match on "
     "all ranks.",
     count<&Settings::small_team, 1, kMaxRanks>},
    {"NABE_EXIT_GRACE", "1s", "a time such as 5s or 200ms",
     "How long the other ranks may go on after one has ended the job.",
     parsed<&Settings::exit_grace, parse_duration>},
    {"NABE_NETWORK_TIMEOUT", "30s", "a time from 2s to 24h",
     "How long another host may be silent before the job ends.", network_timeout},
    {"NABE_INTERFACES", "",
     "names and subnets such as ib*,10.1.0.0/16; those after a ^ are excluded, as in ^docker0,tun*",
     "The interfaces that TCP may use between hosts. Unset, FI_TCP_IFACE stands in for it. Nabe "
     "takes the fastest of them that the other hosts can reach.",
     parsed<&Settings::interfaces, InterfaceFilter::parse>},
    {"NABE_PORTS", "", "a range of ports such as 50000-50200",
     "The ports that Nabe listens on. A host needs one for each rank and one for each "
     "neighborhood.",
     parsed<&Settings::ports, PortRange::parse>},
    {"NABE_ENDPOINT_NETWORKS", "0", "a count from 0 to 255",
     "Further openings of the network in each rank, for the puts and gets of further endpoints. "
     "Each takes a port.",
     count<&Settings::endpoint_networks, 0, kMaxEndpoints - 1>},
    {"NABE_DEVICE_IPC", "yes", "yes or no",
     "Whether neighbours may map this rank's device segments. If not, the data travels in "
     "messages.",
     parsed<&Settings::device_ipc, parse_flag>},
    {"NABE_GPUDIRECT", "no", "yes or no",
     "Opens the network card so that it can read and write device segments. Otherwise their data "
     "goes through host buffers.",
     parsed<&Settings::gpudirect, parse_flag>},
    {"NABE_PLUGIN", "", "a name",
     "The network plugin: libnabe-NAME.so. Unset, it is fabric or ucx, whichever has the faster "
     "provider.",
     verbatim<&Settings::plugin>},
    {"NABE_PLUGIN_PATH", "", "folders, separated by colons",
     "Where plugins are, instead of beside the library.", verbatim<&Settings::plugin_path>},
});

}  // namespace

std::span<const Setting> setting_table() { return kTable; }

std::string_view given_value(const Setting& setting) {
  std::string_view value = value_of(setting.name);
  if (std::string_view(setting.name) != "NABE_INTERFACES") return value;
  for (const char* libfabrics : {"FI_TCP_IFACE", "FI_NET_IFACE"}) {
    if (value.empty()) value = value_of(libfabrics);
  }
  return value;
}

void apply_setting(const Setting& setting, std::string_view text, Settings& into) {
  if (text.empty()) text = setting.fallback;
  if (!text.empty() && !setting.store(text, into)) {
    throw SettingError(std::string(setting.name) + " is \"" + std::string(text) + "\"; it takes " +
                       setting.takes);
  }
}

Settings read_settings() { return inherit_settings({}); }

// A value for each, in the table's order, between a blank and a null.
std::string pack_settings() {
  std::string packed;
  for (const Setting& setting : kTable)
    packed.append(" ").append(value_of(setting.name)).push_back(0);
  return packed;
}

Settings inherit_settings(std::string_view packed) {
  std::vector<std::string> inherited = split(packed, {"\0", 1});
  inherited.resize(kTable.size());
  Settings settings;
  for (size_t i = 0; i < kTable.size(); ++i) {
    const std::string_view own = given_value(kTable[i]);
    apply_setting(kTable[i], own.empty() ? trim(inherited[i]) : own, settings);
  }
  return settings;
}

std::vector<std::string> network_plugins(const Settings& settings) {
  if (!settings.plugin.empty()) return {settings.plugin};
  // Whoever sets these wants libfabric, and not a substitute.
  if (!value_of("FI_PROVIDER").empty() || !value_of("GASNET_OFI_DEVICE").empty()) return {"fabric"};
  return {"fabric", "ucx"};
}

}  // namespace nabe
