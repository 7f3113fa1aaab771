// Decides which launcher, if any, started a process as one of several tasks. It is a pure function
// of the process's environment and ancestors. Of nested launchers, the innermost is the one.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/process.h"
#include "core/launch/launchers/launchers.h"

namespace nabe {

struct LauncherSigns {
  const LauncherKind* kind = nullptr;
  std::string evidence;      // such as "PMI_SIZE=4"
  std::string_view channel;  // empty if the launcher offers no way to join
  pid_t pid = 0;             // of the process that started the task; zero if out of sight
  // The value of NABE_JOINED_AS that tells a rank's children that its place is taken.
  std::string place;
};

// If not, the ancestors need not be read.
bool has_launcher_marks(const Environment& task);
// Without ancestors, as in a container, the order of launcher_kinds() decides.
std::optional<LauncherSigns> read_signs(const Environment& task, std::span<const Ancestor> line);

}  // namespace nabe
