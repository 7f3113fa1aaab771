// Chooses among the site's launchers. What kind an mpirun or mpiexec is comes from its own answer
// to --version, never from its name.
#pragma once

#include <optional>
#include <string>

#include "tools/nabe/linked_mpi.h"

namespace nabe::command {

struct SiteLauncher {
  enum class Kind { kOpenMpi, kHydra, kIntel, kPals, kSlurm, kFlux };

  Kind kind;
  std::string path;
};

// An allocation's own launcher comes first, but in Slurm's a program with an MPI gets that MPI's.
// `passed_over` receives the paths of those that were found but will not do.
std::optional<SiteLauncher> choose_launcher(const std::optional<LinkedMpi>& mpi, bool may_hide_mpi,
                                            Words& passed_over);

}  // namespace nabe::command
