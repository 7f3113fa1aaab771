// Makes this program a rank, as any client becomes one.
#pragma once

#include <gasnetex.h>

#include <stdexcept>

namespace nabe::command {

// Gives the team of all ranks.
inline gex_TM_t join_job() {
  gex_Client_t client = GEX_CLIENT_INVALID;
  gex_EP_t endpoint = GEX_EP_INVALID;
  gex_TM_t world = GEX_TM_INVALID;
  if (gex_Client_Init(&client, &endpoint, &world, "NABE", nullptr, nullptr, 0) != GASNET_OK) {
    throw std::runtime_error("cannot join the job");
  }
  return world;
}

}  // namespace nabe::command
