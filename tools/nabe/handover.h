// Starts a job on several hosts, by handing it to mpirun, prterun or srun.
// Those launchers read some of a program's arguments as their own, so each travels wrapped, and
// this program unwraps them on the other side.
#pragma once

#include <optional>
#include <string>

#include "tools/nabe/commands.h"

namespace nabe::command {

// The path of the launcher that would be used.
std::optional<std::string> find_launcher();

int hand_over(const RunOptions& options);

}  // namespace nabe::command
