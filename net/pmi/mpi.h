// What can be seen of an MPI in the same process, without linking to one or starting it.
#pragma once

namespace nabe::net::pmi {

bool mpi_has_started();
// The version of PMI that an MPI here speaks, or will: 1 unless there is a sign of 2.
int version_for_mpi();

}  // namespace nabe::net::pmi
