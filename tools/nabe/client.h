// Makes this program a rank, as any client becomes one.
#pragma once

#include <gasnet_coll.h>
#include <gasnetex.h>

#include <stdexcept>

#include "tools/nabe/commands.h"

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

// Collective. Every rank's words, by rank; all give as many.
inline std::vector<Words> gather(gex_TM_t world, const Words& mine) {
  std::string packed;
  for (const std::string& word : mine) packed.append(word).push_back('\0');
  const uint64_t size = packed.size();
  uint64_t stride = 0;
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &stride, &size, GEX_DT_U64, sizeof size, 1,
                                        GEX_OP_MAX, nullptr, nullptr, 0));
  packed.resize(stride);
  std::vector<Words> all(gex_TM_QuerySize(world));
  std::string bytes(stride * all.size(), '\0');
  gex_Event_Wait(nabe_all_gather(world, bytes.data(), packed.data(), stride));
  for (size_t rank = 0; rank < all.size(); ++rank) {
    const char* next = &bytes[rank * stride];
    while (all[rank].size() < mine.size()) next += all[rank].emplace_back(next).size() + 1;
  }
  return all;
}

inline std::string text_or_empty(const char* text) { return text ? text : ""; }

}  // namespace nabe::command
