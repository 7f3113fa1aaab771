// An MPI program that uses Nabe for a while: first in two jobs at once, one on its even ranks and
// one on its odd ones, and then in one job on all of them.
//   mpicc mpi_host.c $(pkg-config --cflags --libs nabe) -o mpi_host && mpirun -n 4 ./mpi_host
#include <gasnet_coll.h>
#include <gasnetex.h>
#include <mpi.h>
#include <nabe/join.h>
#include <stdio.h>

static int all_gather(void* communicator, const void* mine, void* all, size_t size) {
  return MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE,
                       *(MPI_Comm*)communicator);
}

static void require(int condition) {
  if (!condition) MPI_Abort(MPI_COMM_WORLD, 1);
}

// Each rank puts its number into the next one's segment.
static void pass_numbers_round(MPI_Comm communicator, const char* name) {
  int rank, ranks;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &ranks);
  require(nabe_join(rank, ranks, all_gather, &communicator) == GASNET_OK);

  gex_Client_t client;
  gex_EP_t endpoint;
  gex_TM_t team;
  gex_Segment_t segment;
  require(gex_Client_Init(&client, &endpoint, &team, "MPI_HOST", NULL, NULL, 0) == GASNET_OK);
  require(gex_Segment_Attach(&segment, team, GASNET_PAGESIZE) == GASNET_OK);
  const int next = (rank + 1) % ranks;
  void* theirs;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, next, &theirs, NULL, NULL, 0));
  gex_RMA_PutBlocking(team, next, theirs, &rank, sizeof rank, 0);
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
  require(*(int*)gex_Segment_QueryAddr(segment) == (rank + ranks - 1) % ranks);

  require(nabe_leave() == GASNET_OK);
  if (rank == 0) printf("%s: a job of %d\n", name, ranks);
}

int main(int argc, char** argv) {
  int rank;
  MPI_Comm half;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  pass_numbers_round(half, rank % 2 ? "odd ranks" : "even ranks");
  pass_numbers_round(MPI_COMM_WORLD, "all ranks");
  MPI_Comm_free(&half);
  return MPI_Finalize();
}
