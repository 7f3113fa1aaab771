// Stores that speak PMI-1 or PMI-2 on a socket to the launcher, and so need no library.
// Each lasts as long as the process, since it may be relaying for an MPI.
#pragma once

#include <sys/types.h>

#include "net/pmi/store.h"

namespace nabe::net::pmi {

// Through PMI_FD.
Store* join_by_socket(pid_t launcher, bool is_slurm);
// Through PMI_PORT.
Store* join_by_port();

}  // namespace nabe::net::pmi
