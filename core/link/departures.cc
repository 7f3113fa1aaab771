#include "core/link/departures.h"

#include "core/job/fail.h"
#include "core/job/lifetime.h"
#include "core/link/link.h"

namespace nabe::departures {

bool any() { return job().host_state().departed() != kNoRank; }

bool is_reported(Rank rank) {
  const RankState* record = job().host_state().find(rank);
  return record ? record->phase == Phase::kGone : rank == job().host_state().departed();
}

bool has_ended(Rank rank) {
  const RankState* record = job().host_state().find(rank);
  return record && record->ended &&
         (is_neighbour(directory.peer(rank)) || link::the_link->has_drained(rank));
}

std::optional<uint64_t> has_left(Rank rank, uint32_t address) {
  const auto known = [](bool left) { return left ? std::optional(kUnknownCount) : std::nullopt; };
  const RankState* record = job().host_state().find(rank);
  if (!any() || (record && record->phase != Phase::kGone)) return std::nullopt;
  if (is_neighbour(directory.peer(rank))) return kUnknownCount;
  return record && record->ended ? known(has_ended(rank)) : link::the_link->inquire(rank, address);
}

bool makes_no_room(const Peer& peer, pshm::Channel channel) {
  return has_left(peer._job_rank, 0) &&
         (is_neighbour(peer) || !link::the_link->has_room(peer._job_rank, link::class_of(channel)));
}

void give_up(Rank rank, const char* call) {
  if (job().host_state().outcome()) return abandon_exit_handlers();
  if (!job().host_state().decide({1, true}, job().rank())) return;
  print_line(format_text(
      "rank %u has exited, but rank %u waits for it in %s; end with a barrier, or call gasnet_exit "
      "to end the whole job",
      rank, job().rank(), call));
}

}  // namespace nabe::departures
