// Every setting, declared once: parsing, messages, `nabe doctor` and the manual use this table.
// An empty or blank value means the default.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "core/base/network_limits.h"
#include "core/base/quantity.h"

namespace nabe {

struct Settings {
  uint32_t ranks = 0;
  uint32_t neighborhood_size = 0;  // zero: no limit
  std::optional<MemoryShare> max_segment;
  std::optional<bool> backtrace;
  bool freeze_on_error = false;
  bool verbose = false;
  uint32_t polling_threads = 0;
  uint32_t queue_depth = 0;
  uint32_t small_team = 0;
  std::chrono::milliseconds exit_grace{};
  std::chrono::milliseconds network_timeout{};
  InterfaceFilter interfaces;
  PortRange ports;
  uint32_t endpoint_networks = 0;
  bool device_ipc = false;
  bool gpudirect = false;
  std::string plugin;  // empty: the best
  std::string plugin_path;
};

struct Setting {
  const char* name;
  const char* fallback;  // parsed like a value, unless empty
  const char* takes;
  const char* meaning;
  bool (*store)(std::string_view text, Settings& into);
};

// Names the setting, its value and what it takes.
struct SettingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::span<const Setting> setting_table();

// The environment's text for a setting, without blanks; empty when the default holds.
std::string_view given_value(const Setting& setting);

// Throws SettingError.
void apply_setting(const Setting& setting, std::string_view text, Settings& into);
Settings read_settings();
// This process's settings, for ranks to which a launcher has not passed them on.
std::string pack_settings();
// Takes from `packed` those that this process lacks.
Settings inherit_settings(std::string_view packed);

// The network plugins that the settings allow, the preferred one first.
std::vector<std::string> network_plugins(const Settings& settings);

}  // namespace nabe
