// What a supervisor gives each rank: its number, the roster and its neighborhood's memory.
// Across exec it travels as two inherited descriptors and one variable, which the rank removes.
#pragma once

#include <optional>

#include "core/config/limits.h"
#include "pshm/region.h"

namespace nabe {

// Stands in for the roster's plugin folder when `nabe run` hands over to another launcher.
inline constexpr const char* kLauncherPlugins = "NABE_LAUNCHER_PLUGINS";

struct Invitation {
  Rank rank;
  pshm::Descriptor roster;
  pshm::Descriptor region;

  // Prepares this process to exec the rank.
  void export_for_exec() const;
  // Throws if the variable is set but its descriptors did not arrive.
  static std::optional<Invitation> from_environment();
};

}  // namespace nabe
