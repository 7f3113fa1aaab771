// Tells when a wait can never finish, because the rank that it waits for has left the job. It goes
// only by what is certain, never by how long the wait has lasted. A rank may do its part just
// before it leaves, so a waiting thread asks here first, and then looks once more before it gives
// up.
#pragma once

#include <functional>

#include "core/base/fail.h"
#include "core/base/quantity.h"
#include "core/launch/host/host_state.h"

namespace nabe {

inline constexpr uint64_t kUnknownCount = UINT64_MAX;

// What only the transport to a rank can tell.
class DepartureWitness {
 public:
  // For a rank on this host whose process has ended: whether all that it sent has arrived.
  virtual bool has_drained(Rank rank) = 0;
  // Nothing, until the rank is known to have left and all that it sent has arrived. Then how many
  // collectives it began on the team with that address, or kUnknownCount. It may ask the rank.
  virtual std::optional<uint64_t> inquire(Rank rank, uint32_t address) = 0;

 protected:
  ~DepartureWitness() = default;
};

class HangDetector {
 public:
  // `abandon` is called for a thread that gives up in a job that is ending anyway.
  HangDetector(const HostState& host_state, Rank me, std::function<void()> abandon)
      : host_state_(host_state), me_(me), abandon_(std::move(abandon)) {}

  // Until this is true, nothing below is, and nothing needs asking.
  bool any_has_left() const { return host_state_.departed() != kNoRank; }

  // Whether it is known, without asking it, to have left. Only some that have left are.
  bool is_reported(Rank rank) const {
    const RankState* state = host_state_.find(rank);
    return state ? state->phase == Phase::kGone : rank == host_state_.departed();
  }

  // Whether its process has ended, so that nothing serves its memory, and all that it sent is here.
  bool has_ended(Rank rank, DepartureWitness& witness) const {
    const RankState* state = host_state_.find(rank);
    return state && state->ended && witness.has_drained(rank);
  }

  // As DepartureWitness::inquire(), which it calls only where the host's state leaves that open.
  std::optional<uint64_t> has_left(Rank rank, uint32_t address, DepartureWitness& witness) const {
    const RankState* state = host_state_.find(rank);
    if (!any_has_left() || (state && state->phase != Phase::kGone)) return std::nullopt;
    if (!state || !state->ended) return witness.inquire(rank, address);
    return witness.has_drained(rank) ? std::optional(kUnknownCount) : std::nullopt;
  }

  // This thread waits, in `call`, for what `rank` can never do. Ends the job, and returns.
  void give_up(Rank rank, const char* call) const {
    if (host_state_.outcome()) return abandon_();
    if (!host_state_.decide({1, true}, me_)) return;
    print_line(
        format_text("rank %u has exited, but rank %u waits for it in %s; end with a barrier, or "
                    "call gasnet_exit "
                    "to end the whole job",
                    rank, me_, call));
  }

 private:
  const HostState& host_state_;
  Rank me_;
  std::function<void()> abandon_;
};

}  // namespace nabe
