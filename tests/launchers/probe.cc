// A job for the launchers' tests: `probe STEP...`. It checks a reduction over all of its ranks, and
// rank 0 prints its shape. Built with WITH_MPICH or WITH_OPEN_MPI, it also has the steps of an MPI.
#include <gasnet_coll.h>
#include <gasnetex.h>
#include <nabe/layout.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <string>

// Each MPI's binary interface is fixed, and its header lies where Bazel lets no source look.
#if defined(WITH_MPICH)
using MPI_Comm = int;
#define MPI_COMM_WORLD 0x44000000
#elif defined(WITH_OPEN_MPI)
using MPI_Comm = void*;
extern "C" char ompi_mpi_comm_world[];
#define MPI_COMM_WORLD ompi_mpi_comm_world
#endif
#ifdef MPI_COMM_WORLD
extern "C" int MPI_Init(int*, char***), MPI_Finalize(), MPI_Abort(MPI_Comm, int),
    MPI_Comm_rank(MPI_Comm, int*), MPI_Comm_size(MPI_Comm, int*), MPI_Barrier(MPI_Comm);
#endif

namespace {

gex_TM_t world;
int rank = -1, ranks = -1;

void require(bool condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "probe: %s\n", what);
  _exit(99);
}

void barrier() { gex_Event_Wait(gex_Coll_BarrierNB(world, 0)); }

void start() {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_Client_Init(&client, &endpoint, &world, "PROBE", nullptr, nullptr, 0);
  rank = static_cast<int>(gex_TM_QueryRank(world));
  ranks = static_cast<int>(gex_TM_QuerySize(world));
}

void report() {
  int sum = 0;
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &sum, &rank, GEX_DT_I32, sizeof sum, 1, GEX_OP_ADD,
                                        nullptr, nullptr, 0));
  require(sum == ranks * (ranks - 1) / 2, "the sum is wrong");
  gex_Rank_t neighborhoods = 0;
  gex_System_QueryMyPosition(&neighborhoods, nullptr, nullptr, nullptr);
  if (rank == 0) printf("%d ranks, %u neighborhoods, %s\n", ranks, neighborhoods, nabe_launcher());
  fflush(stdout);
  barrier();
}

struct Thousands : std::numpunct<char> {
  char do_thousands_sep() const override { return ' '; }
  std::string do_grouping() const override { return "\1"; }
};

bool take_mpi_step([[maybe_unused]] const std::string& step) {
#ifdef MPI_COMM_WORLD
  if (step == "mpi-init") return MPI_Init(nullptr, nullptr) == 0;
  if (step == "mpi-finalize") return MPI_Finalize() == 0;
  if (step == "mpi-abort") return MPI_Abort(MPI_COMM_WORLD, 5) == 0;
  if (step == "mpi-compare") {
    int mine = -1, size = -1;
    MPI_Comm_rank(MPI_COMM_WORLD, &mine);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return mine == rank && size == ranks && MPI_Barrier(MPI_COMM_WORLD) == 0;
  }
#endif
  return false;
}

// The last rank takes a step with "last:" before it, and the others then wait for it.
void take(const std::string& step) {
  const std::string argument = step.substr(step.find('=') + 1);
  if (step.starts_with("last:")) {
    if (rank == ranks - 1) take(step.substr(step.find(':') + 1));
    barrier();
  } else if (step == "start") {
    start();
  } else if (step == "report") {
    report();
  } else if (step == "locale") {
    std::locale::global(std::locale(std::locale::classic(), new Thousands));
  } else if (step == "die") {
    raise(SIGKILL);
  } else if (step.starts_with("gasnet_exit=")) {
    gasnet_exit(std::stoi(argument));
  } else if (step.starts_with("exit=")) {
    std::exit(std::stoi(argument));
  } else if (step.starts_with("system=")) {
    require(std::system(argument.c_str()) == 0, "the command failed");
  } else {
    require(take_mpi_step(step), step.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) start(), report();
  for (int i = 1; i < argc; ++i) take(argv[i]);
}
