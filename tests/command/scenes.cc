// Jobs for the command's tests to look at: `scenes NAME`. A late rank waits for the file `go`.
#include <gasnetex.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "tools/nabe/bench/workspace.h"

namespace {

using namespace nabe::bench;

void be_late() {
  while (access("go", F_OK) != 0) usleep(20000);
}

void barrier(gex_TM_t team) { gex_Event_Wait(gex_Coll_BarrierNB(team, 0)); }

// Damages each kernel's data behind its back, and names the kernels that do not notice.
void sabotage(gex_TM_t world) {
  Workspace workspace(world, {1 << 20, 1 << 20});
  int caught = 0;
  for (const Kernel& kernel : all_kernels()) {
    if (kernel.sizes.least == 0) continue;  // it has no data in the segment
    const size_t bytes = std::min(8 * kernel.sizes.least, kernel.sizes.most);
    const std::unique_ptr<Trial> trial = kernel.make(workspace, bytes);
    const auto damage = [&] {
      workspace.barrier();
      std::memset(workspace.target(workspace.rank), 0x40, bytes);
      if (workspace.rank == 0) *workspace.source(0) = std::byte{0};
      workspace.barrier();
    };
    damage();
    trial->run(1);
    damage();
    if (workspace.largest(trial->verify() ? 0 : 1) != 0) {
      ++caught;
    } else if (workspace.rank == 0) {
      printf("%s missed it\n", kernel.name.c_str());
    }
  }
  if (workspace.rank == 0) printf("%d noticed\n", caught);
}

}  // namespace

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_TM_t world;
  gex_Client_Init(&client, &endpoint, &world, "SCENES", &argc, &argv, 0);
  const int rank = static_cast<int>(gex_TM_QueryRank(world));
  const std::string_view scene = argc > 1 ? argv[1] : "";
  if (scene == "late") {
    barrier(world);
    if (rank == 1) be_late();
  } else if (scene == "late-in-team") {
    gex_TM_t half;
    gex_TM_Split(&half, world, rank / 2, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
    if (rank == 3) be_late();
    barrier(half);
  } else if (scene == "sabotage") {
    sabotage(world);
  }
  barrier(world);
}
