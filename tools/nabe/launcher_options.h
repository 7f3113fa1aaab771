// What each launcher must be told in order to start a spread of ranks. Each function gives the
// words between the launcher's name and the program. No word passes through a shell.
#pragma once

#include "tools/nabe/site_launcher.h"
#include "tools/nabe/spread.h"

namespace nabe::command {

struct Request {
  const RunOptions& options;
  const Spread& spread;
  const SiteLauncher& launcher;
  const std::optional<LinkedMpi>& mpi;

  std::string ranks() const { return std::to_string(spread.ranks); }
  std::string binding(const std::string& core, const char* numa, const char* none) const {
    if (options.binding == Binding::kCore) return core;
    return options.binding == Binding::kNuma ? numa : none;
  }
  // The path of a file with these lines, which the launcher inherits and nothing need remove.
  std::string file_of(const std::string& lines) const;
};

Words open_mpi_options(const Request& request);
Words hydra_options(const Request& request);
Words intel_options(const Request& request);
Words pals_options(const Request& request);
Words slurm_options(const Request& request);
Words flux_options(const Request& request);

}  // namespace nabe::command
