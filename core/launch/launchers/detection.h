// Finds out whether another launcher started this process as one of several, and joins its job.
// Such a process never runs alone: if its launcher cannot be joined, that is an error.
#pragma once

#include <nabe/plugin.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/base/limits.h"
#include "core/launch/launchers/signs.h"

namespace nabe {

// This process's place in a foreign launcher's job.
struct Launcher {
  std::string name;  // as nabe_launcher() gives it
  const nabe_launcher_plugin* table = nullptr;
  Rank rank = 0;
  Rank size = 1;
  pid_t pid = 0;  // of the process on this host whose end is the job's; zero if out of sight
};

// Nothing if this process was started alone, or by Nabe.
std::optional<LauncherSigns> detect_launcher();
// Loads the launcher's plugin from one of the folders. Throws.
Launcher join_launcher(const LauncherSigns& signs, const std::vector<std::string>& folders);
// Makes each program that this process starts a job of its own. join_launcher() does so too.
void take_place(const LauncherSigns& signs);
// For a task that has said why it cannot start, whether or not it has joined. A launcher that
// speaks PMI may not notice its exit, and leave the others waiting; this asks it to end them.
void end_launchers_job(int status, const std::vector<std::string>& folders) noexcept;

}  // namespace nabe
