// Stores over a launcher's own PMI library, for launchers whose protocol is private. The library is
// loaded when it is needed, and is believed only if it gives the rank that the launcher gave.
#pragma once

#include "net/pmi/store.h"

namespace nabe::net::pmi {

// srun without an MPI plugin.
Store* join_by_slurms_library();
// PALS, ALPS, and srun --mpi=cray_shasta.
Store* join_by_crays_library();

}  // namespace nabe::net::pmi
