// Finds the socket that leads to the launcher. Nothing is written to a descriptor until it is
// known to be the launcher's, since a wrapper may have closed it and opened another in its place.
#pragma once

#include <sys/types.h>

#include "net/pmi/socket.h"

namespace nabe::net::pmi {

struct Line {
  Socket socket;  // closes on exec
  // The number under which an MPI in this process knows the same socket; -1 if there is none.
  int shared_as = -1;
};

// PMI_FD: this process's, or else that of a wrapper between it and the launcher.
Line inherited_line(pid_t launcher);
// PMI_PORT: the connection that an MPI has made, or else a new one.
Line dialled_line();

}  // namespace nabe::net::pmi
