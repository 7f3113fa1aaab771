#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

constexpr gex_Flags_t kScratchQueries =
    GEX_FLAG_TM_SCRATCH_SIZE_MIN | GEX_FLAG_TM_SCRATCH_SIZE_RECOMMENDED;
// Clients allocate what is recommended, and may take zero for a failure.
constexpr size_t kTokenScratch = 64;

gex_TM_t adopt(Team* team, void* scratch, size_t scratch_size, gex_Flags_t flags) {
  team->notes.flags = flags;
  if (!(flags & GEX_FLAG_TM_NO_SCRATCH))
    team->scratch = {static_cast<std::byte*>(scratch), scratch_size};
  return team;
}

}  // namespace

void nabe_check_team(gex_TM_t tm, const char* call) { Team::of(tm, call); }

gex_Client_t gex_TM_QueryClient(gex_TM_t tm) {
  Team::of(tm, __func__);
  return &client;
}

gex_EP_t gex_TM_QueryEP(gex_TM_t tm) {
  Team::of(tm, __func__);
  return to_ep(context().segments.first_endpoint());
}

gex_Flags_t gex_TM_QueryFlags(gex_TM_t tm) { return Team::of(tm, __func__).notes.flags; }
void gex_TM_SetCData(gex_TM_t tm, const void* data) { Team::of(tm, __func__).notes.data = data; }
void* gex_TM_QueryCData(gex_TM_t tm) {
  return const_cast<void*>(Team::of(tm, __func__).notes.data);
}

size_t gex_TM_Split(gex_TM_t* new_tm, gex_TM_t parent, int color, int key, void* scratch,
                    size_t scratch_size, gex_Flags_t flags) {
  Team& team = Team::of(parent, __func__);
  if (flags & kScratchQueries) return new_tm ? kTokenScratch : 0;
  Team* child = team.split(new_tm ? std::optional(color) : std::nullopt, key, __func__);
  if (new_tm) *new_tm = adopt(child, scratch, scratch_size, flags);
  return 0;
}

size_t gex_TM_Create(gex_TM_t* new_tms, size_t new_count, gex_TM_t parent,
                     gex_EP_Location_t* members, size_t count, gex_Addr_t* scratches,
                     size_t scratch_size, gex_Flags_t flags) {
  Team& team = Team::of(parent, __func__);
  if (flags & kScratchQueries) return count != 0 ? kTokenScratch : 0;
  if (count != 0 && (new_count != 1 || !new_tms || !members)) {
    fail(__func__, "a rank has exactly one member in a new team, and needs room for it");
  }
  std::vector<Rank> ranks;
  for (const gex_EP_Location_t& member : std::span(members, count)) {
    const Rank rank =
        flags & GEX_FLAG_RANK_IS_JOBRANK ? team.rank_of(member.gex_rank) : member.gex_rank;
    if (rank >= team.size() || member.gex_ep_index != 0) {
      fail(__func__, "endpoint %u of rank %u is not in the parent team", member.gex_ep_index,
           member.gex_rank);
    }
    ranks.push_back(rank);
  }
  Team* child = team.subset(ranks, __func__);
  if (!child) return 0;
  const bool has_scratch = scratches && !(flags & GEX_FLAG_TM_NO_SCRATCH);
  const Rank mine = flags & GEX_FLAG_TM_GLOBAL_SCRATCH ? child->rank() : 0;
  *new_tms =
      adopt(child, has_scratch ? scratches[mine] : nullptr, has_scratch ? scratch_size : 0, flags);
  return 0;
}

int gex_TM_Destroy(gex_TM_t tm, gex_Memvec_t* scratch_out, gex_Flags_t /*flags*/) {
  Team& team = Team::of(tm, __func__);
  const std::span<std::byte> scratch = team.scratch;
  team.destroy(__func__);
  if (!scratch_out || scratch.empty()) return 0;
  *scratch_out = {scratch.data(), scratch.size()};
  return 1;
}

gex_TM_t gex_TM_Pair(gex_EP_t local, gex_EP_Index_t remote) {
  if (remote >= kMaxEndpoints)
    fail(__func__, "there is no endpoint %u; the limit is %u", remote, kMaxEndpoints);
  return &started(__func__).teams.pair(endpoint_of(local, __func__).index, remote);
}

gex_Rank_t gex_TM_TranslateRankToJobrank(gex_TM_t tm, gex_Rank_t rank) {
  return Team::target(tm, rank, __func__).peer._job_rank;
}

gex_Rank_t gex_TM_TranslateJobrankToRank(gex_TM_t tm, gex_Rank_t job_rank) {
  const Team& team = Team::of(tm, __func__);
  Team::target(&context().teams.world(), job_rank, __func__);
  return team.rank_of(job_rank);
}

gex_EP_Location_t gex_TM_TranslateRankToEP(gex_TM_t tm, gex_Rank_t rank, gex_Flags_t /*flags*/) {
  const Target target = Team::target(tm, rank, __func__);
  return {target.peer._job_rank, static_cast<gex_EP_Index_t>(target.endpoint)};
}
