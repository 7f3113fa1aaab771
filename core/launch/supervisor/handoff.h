// What a supervisor gives each rank: its number, the host state and its neighborhood's memory.
// Across exec it travels as two inherited descriptors and one variable, which the rank removes.
// Where a wrapper has closed the descriptors, the rank asks the supervisor for them again.
#pragma once

#include <optional>

#include "core/launch/host/host_state.h"

namespace nabe {

// Stands in for the host state's plugin folder when `nabe run` hands over to another launcher.
inline constexpr const char* kLauncherPlugins = "NABE_LAUNCHER_PLUGINS";

// Where a rank can ask the supervisor for its descriptors again, and the secret that it needs.
struct SupervisorSocket {
  uint64_t socket = random_secret()[0];
  Secret secret = random_secret();
};

struct Handoff {
  Rank rank;
  pshm::Descriptor host_state;
  pshm::Descriptor region;

  // Prepares this process to exec the rank.
  void export_for_exec(const SupervisorSocket& address) const;
  static bool is_in_environment();
  // Throws if the variable is set but its descriptors cannot be had.
  static std::optional<Handoff> from_environment();
};

}  // namespace nabe
