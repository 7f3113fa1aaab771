// Starts a job on several hosts, or beside an MPI, by handing it to one of the site's launchers.
// Those launchers read some of a program's arguments as their own, so each travels wrapped, and
// this program unwraps them on the other side.
#pragma once

#include <optional>
#include <string>

#include "tools/nabe/commands.h"

namespace nabe::command {

// The path of the launcher that would be used.
std::optional<std::string> find_launcher();

// The job's status; or nothing if it needs no launcher, and `options.ranks` are to start here.
std::optional<int> hand_over(RunOptions& options);

}  // namespace nabe::command
