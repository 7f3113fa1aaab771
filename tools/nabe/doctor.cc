// `nabe doctor`, and `nabe settings`, which prints the same table as the manual has it.
#include "tools/nabe/doctor.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/job.h"
#include "core/launch/supervisor/handoff.h"
#include "core/ops/device/device.h"
#include "net/loader.h"
#include "net/pmi/channel.h"
#include "tools/nabe/handover.h"
#include "tools/nabe/install.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

// What a large job on one host wants.
constexpr rlim_t kEnoughDescriptors = 1024;
constexpr rlim_t kEnoughProcesses = 1024;

class Examination {
 public:
  std::vector<Finding> conduct() {
    examine_machine();
    const bool settings_hold = examine_settings();
    const bool networked = examine_network();
    examine_interfaces();
    examine_launchers();
    examine_devices();
    examine_transports(settings_hold, networked);
    return findings_;
  }

 private:
  void examine_transports(bool settings_hold, bool networked) {
    section_ = "self-test";
    if (!settings_hold) return note("both transports", "skipped until the settings are right");
    test_itself("shared memory", 0);
    if (!networked) return note("network", "skipped, as there is no provider");
    test_itself("network", 1);
  }

  void note(const std::string& subject, const std::string& text) {
    findings_.push_back({section_, subject, text});
  }

  // Qualifies the last note.
  void flag(Finding::Level level, const std::string& remedy) {
    findings_.back().level = level;
    findings_.back().remedy = remedy;
  }

  rlim_t note_limit(const char* subject, int resource, bool in_bytes) {
    const rlim_t limit = limit_on(resource);
    note(subject, limit == RLIM_INFINITY ? "unlimited"
                  : in_bytes             ? format_bytes(limit)
                                         : std::to_string(limit));
    return limit;
  }

  void examine_machine() {
    section_ = "machine";
    note("Nabe", fmt::format("{}, at {}", kVersion, own_path().string()));
    const size_t cpus = allowed_cpus().count();
    const unsigned quota = cpu_quota();
    note("CPUs", quota < cpus ? fmt::format("{}, with a cgroup quota of {}", cpus, quota)
                              : std::to_string(cpus));
    if (std::min<size_t>(cpus, quota) < 2) {
      flag(Finding::kWarning, "ranks will take turns; for speed, allow the job one CPU a rank");
    }
    const MemoryLimit memory = memory_limit();
    note("memory", fmt::format("{}, from {}", format_bytes(memory.bytes), memory.source));
    if (note_limit("address space", RLIMIT_AS, true) < memory.bytes) {
      flag(Finding::kWarning, "a rank maps all its neighbours' segments; run ulimit -v unlimited");
    }
    if (note_limit("file size", RLIMIT_FSIZE, true) < memory.bytes) {
      flag(Finding::kWarning, "shared memory counts as a file; run ulimit -f unlimited");
    }
    note_limit("locked memory", RLIMIT_MEMLOCK, true);
    if (limit_on(RLIMIT_MEMLOCK) < memory.bytes && has_rdma_card()) {
      flag(Finding::kWarning,
           "a card locks whole segments, and a larger one is slower; run ulimit -l unlimited");
    }
    if (note_limit("descriptors", RLIMIT_NOFILE, false) < kEnoughDescriptors) {
      flag(Finding::kWarning, "a TCP provider takes one for each peer; run ulimit -n 4096");
    }
    if (note_limit("processes", RLIMIT_NPROC, false) < kEnoughProcesses) {
      flag(Finding::kWarning, "each rank has two or more threads; run ulimit -u 4096");
    }
  }

  bool examine_settings() {
    section_ = "settings";
    bool all_hold = true;
    for (const Setting& setting : setting_table()) {
      const std::string given(given_value(setting));
      const std::string fallback = *setting.fallback ? setting.fallback : "unset";
      note(setting.name, given.empty() ? fallback + " (default)" : given);
      try {
        apply_setting(setting, given, settings_);
      } catch (const SettingError&) {
        flag(Finding::kProblem, fmt::format("unset it, or give it {}", setting.takes));
        apply_setting(setting, "", settings_);
        all_hold = false;
      }
    }
    for (char** entry = environ; *entry; ++entry) {
      const std::string_view text = *entry;
      const std::string name(text.substr(0, text.find('=')));
      const auto declared = [&](const Setting& setting) { return name == setting.name; };
      const bool ours = name.starts_with("NABE_");
      if ((!ours && !name.starts_with("FI_")) || name.size() == text.size() ||
          std::ranges::any_of(setting_table(), declared)) {
        continue;
      }
      note(name, std::string(text.substr(name.size() + 1)));
      if (ours && name != "NABE_FABRIC_FORCE" && name != "NABE_UCX_FORCE" &&
          name != kLauncherPlugins && name != net::pmi::kJoinedAs) {
        flag(Finding::kWarning, "there is no such setting; nabe settings lists them");
      }
    }
    return all_hold;
  }

  // Returns null if it does not load.
  template <class Load>
  auto note_plugin(const std::string& name, Load load, const char* remedy) {
    decltype(load(name, {}).table) table = nullptr;
    try {
      const auto plugin = load(name, plugin_folders(settings_, library_folder()));
      note("plugin " + name, plugin.path);
      table = plugin.table;
    } catch (const net::LoadError& error) {
      note("plugin " + name, error.what());
      if (remedy) flag(Finding::kWarning, remedy);
    }
    return table;
  }

  // Only the preferred plugin must work.
  bool examine_network() {
    const std::vector<std::string> names = network_plugins(settings_);
    bool on_this_host = false;
    for (const std::string& name : names) {
      section_ = "network";
      const bool preferred = name == names[0];
      const nabe_net_plugin* plugin = note_plugin(
          name, net::load_network,
          preferred ? "a job of several neighborhoods needs a plugin; install libfabric (Debian: "
                      "libfabric1), and check NABE_PLUGIN and NABE_PLUGIN_PATH"
                    : nullptr);
      if (!plugin) continue;
      on_this_host |= examine_providers(name, *plugin, true, preferred);
      examine_providers(name, *plugin, false, preferred);
    }
    return on_this_host;
  }

  bool examine_providers(const std::string& name, const nabe_net_plugin& plugin, bool loopback_only,
                         bool preferred) {
    section_ = name + (loopback_only ? " providers on one host" : " providers across hosts");
    taken_.clear();
    const auto report = [](void* owner, const char* provider, const char* passed_over) {
      Examination& self = *static_cast<Examination*>(owner);
      self.note(provider, passed_over           ? std::string("passed over: ") + passed_over
                          : self.taken_.empty() ? "taken: the fastest of this plugin's that works"
                                                : "works, but ranks below " + self.taken_);
      if (!passed_over && self.taken_.empty()) self.taken_ = provider;
    };
    nabe_plugin_error error = {"none is usable"};
    if (plugin.survey(loopback_only, report, this, &error) == NABE_PLUGIN_OK && !taken_.empty()) {
      return true;
    }
    note("provider", error.text);
    if (preferred && loopback_only) {
      flag(Finding::kProblem, "check FI_PROVIDER and NABE_FABRIC_FORCE, and that loopback is up");
    } else if (preferred) {
      flag(Finding::kWarning, "check FI_PROVIDER and GASNET_OFI_DEVICE");
    }
    return false;
  }

  void examine_interfaces() {
    section_ = "interfaces across hosts, best first";
    try {
      for (const HostAddress& address : list_addresses(settings_.interfaces)) {
        const std::string speed = fmt::format(", {} Mb/s", address.megabits);
        note(interface_with(address.ip), fmt::format("{}/{}{}", address.ip.text(), address.prefix,
                                                     address.megabits != 0 ? speed : ""));
      }
    } catch (const std::runtime_error& error) {
      note("interface", error.what());
      flag(Finding::kWarning, "to span hosts, bring one up, and check NABE_INTERFACES");
    }
  }

  void examine_launchers() {
    section_ = "launchers";
    note_plugin("pmix", net::load_launcher,
                "a job under mpirun, prterun or srun needs it; install PMIx (Debian: libpmix2), "
                "and check NABE_PLUGIN_PATH");
    note_plugin("pmi", net::load_launcher,
                "a job under MPICH's mpiexec, Flux or plain srun needs it; check NABE_PLUGIN_PATH");
    const std::optional<std::string> launcher = find_launcher();
    note("for --hosts", launcher.value_or("no launcher in PATH"));
    if (!launcher) flag(Finding::kWarning, "to span hosts, install Open MPI (Debian: openmpi-bin)");
  }

  // Most machines have none, so that is no trouble.
  void examine_devices() {
    section_ = "devices";
    const nabe_device_plugin* plugin = note_plugin("cuda", net::load_device, nullptr);
    if (!plugin) return;
    try {
      const device::Driver driver(*plugin);
      for (size_t number = 0; const nabe_device_info& info : driver.devices()) {
        note(fmt::format("device {}", number++),
             fmt::format("{}, {}, at {}", info.name, format_bytes(info.memory), info.bus));
      }
      if (driver.devices().empty()) note("driver", "it sees no device");
    } catch (const std::runtime_error& error) {
      note("driver", error.what());
    }
  }

  void test_itself(const char* transport, int neighborhood_size) {
    const Words job = {own_path(),
                       "run",
                       "-n",
                       "2",
                       "--timeout",
                       "30s",
                       "--neighborhood-size",
                       std::to_string(neighborhood_size),
                       own_path(),
                       kSelfTestCommand};
    FILE* pipe = popen((quoted_words(job) + " </dev/null 2>&1").c_str(), "r");
    std::string output;
    for (int c = 0; pipe && (c = fgetc(pipe)) != EOF;) output += static_cast<char>(c);
    const bool passed = pipe && pclose(pipe) == 0;
    const Words lines = split(output, "\n");
    // Providers may log before and after the test's own line.
    const auto own = std::ranges::find_if(
        lines, [&](const std::string& line) { return !passed || line.starts_with("passed"); });
    note(transport, own == lines.end() ? "failed, with no message" : *own);
    if (passed) return;
    flag(Finding::kProblem,
         fmt::format(
             "see to the warnings above; to repeat it, run nabe bench --neighborhood-size {}",
             neighborhood_size));
  }

  std::vector<Finding> findings_;
  std::string section_;
  Settings settings_;
  std::string taken_;
};

std::string format_findings(const std::vector<Finding>& findings) {
  std::string text;
  std::vector<Words> rows;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    const bool ok = finding.level == Finding::kOk;
    rows.push_back({"", printable(finding.subject), printable(finding.text)});
    if (!ok)
      rows.push_back({"", "", fmt::format("^ {}: {}", finding.level_name(), finding.remedy)});
    if (i + 1 == findings.size() || findings[i + 1].section != finding.section) {
      text += finding.section + "\n" + format_table("lll", std::exchange(rows, {})) + "\n";
    }
  }
  const auto count = [&](Finding::Level level) {
    return std::ranges::count(findings, level, &Finding::level);
  };
  return text + fmt::format("{}, {}\n", counted(count(Finding::kProblem), "problem"),
                            counted(count(Finding::kWarning), "warning"));
}

}  // namespace

int doctor(const DoctorOptions& options) {
  const bool in_job = Handoff::is_in_environment() || detect_launcher();
  const std::vector<Finding> findings = in_job ? examine_job() : Examination().conduct();
  if (findings.empty()) return 0;
  fmt::print("{}", options.json ? to_json(findings) : format_findings(findings));
  return std::ranges::contains(findings, Finding::kProblem, &Finding::level) ? 1 : 0;
}

int settings() {
  fmt::print("| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n");
  for (const Setting& setting : setting_table()) {
    fmt::print("| `{}` | {} | {} | {} |\n", setting.name,
               *setting.fallback ? fmt::format("`{}`", setting.fallback) : "unset", setting.takes,
               setting.meaning);
  }
  return 0;
}

}  // namespace nabe::command
