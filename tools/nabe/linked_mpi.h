// The MPI that a program is linked to, as the dynamic linker would find it. Nothing of the program
// is run. An MPI that is linked statically, or loaded later, cannot be seen.
#pragma once

#include <optional>
#include <string>

#include "tools/nabe/commands.h"

namespace nabe::command {

struct LinkedMpi {
  enum class Family { kOpenMpi, kMpich, kCray, kOther };

  std::string program;
  std::string library;  // its path
  Family family;
};

// Looks at every word that names an executable file, since the first may be a wrapper such as env.
std::optional<LinkedMpi> find_linked_mpi(const Words& command);

}  // namespace nabe::command
