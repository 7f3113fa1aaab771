// The shared page through which the ranks on a host and their overseer see each other's state.
// The overseer is the supervisor or, under a foreign launcher, a neighborhood's first rank.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "core/base/bytes.h"
#include "core/base/job_outcome.h"
#include "core/base/stopwatch.h"
#include "pshm/presence.h"
#include "pshm/region.h"

namespace nabe {

using Secret = std::array<uint64_t, 2>;
Secret random_secret();

// What a rank is doing, as its watcher last saw it.
struct Activity {
  Clock::time_point seen;
  Clock::time_point since;  // when it began to wait
  FixedText<40> call;       // empty while it runs
  uint32_t team = 0;        // in a collective: the team's number from 1, and its size
  uint32_t team_size = 0;
  Rank awaited = kNoRank;
  uint32_t padding = 0;
  uint64_t messages_sent = 0, bytes_sent = 0, messages_handled = 0, bytes_handled = 0;
  uint64_t queued = 0, stalls = 0;
};

enum class Phase : uint32_t { kStarting, kRunning, kLeaving, kGone };

struct RankState {
  void publish(const Activity& activity);
  Activity activity() const;

  std::atomic<Rank> rank;
  std::atomic<int32_t> pid;
  std::atomic<Phase> phase;
  std::atomic<bool> cut_short;  // the outcome ended it
  std::atomic<bool> ended;      // a supervisor has seen its process end
  std::atomic<bool> greeted;    // it has met the other neighborhoods, or waited its time for them
  pshm::Presence presence;
  std::array<std::atomic<uint64_t>, sizeof(Activity) / 8> activity_words;
};

class HostState {
 public:
  static constexpr size_t kMaxExchange = 1024;

  // Written once, by the overseer.
  struct Facts {
    FixedText<32> version;  // first, so that every release finds it
    uint32_t members;
    uint32_t job_size;
    uint32_t neighborhood_size;
    int32_t overseer;
    bool supervised;
    Secret secret;
    FixedText<256> program;
    FixedText<1024> plugin_folder;
  };

  explicit HostState(Facts facts);
  // Throws if the file is no host state, or another release's.
  explicit HostState(pshm::Descriptor file);

  const pshm::Descriptor& file() const { return file_; }
  const Facts& facts() const;
  std::span<RankState> records() const;
  const RankState* find(Rank rank) const;  // null unless it is a member
  pshm::Presence& overseer() const;

  SharedOutcome& shared_outcome() const;
  bool decide(JobOutcome outcome, Rank by) const { return shared_outcome().decide(outcome, by); }
  std::optional<JobOutcome> outcome() const { return shared_outcome().get(); }
  Rank decided_by() const { return shared_outcome().decided_by; }
  // Also returns when the job finishes.
  void await_outcome(Clock::duration timeout) const;

  // Marks a rank as gone; under a supervisor, the last one finishes the job.
  void depart(RankState& record) const;
  // The first rank that is known here to be gone, in whatever neighborhood, or kNoRank.
  Rank departed() const;
  void note_departure(Rank rank) const;
  void finish() const;
  bool await_finish(Clock::duration timeout) const;
  // For a rank that has lost a peer. If the cause is a death, whoever watches that peer has the
  // better message; and if the job has finished, there is no failure. Waits briefly for either.
  bool turns_out_to_be_ending() const;

  // Whether RankState::greeted holds for every rank of the job.
  bool all_greeted() const;
  void note_all_greeted() const;

  // Returns once every member has published a record. Throws if one of them has left.
  void publish(uint32_t me, std::span<const std::byte> mine);
  // A member's latest record.
  void fetch(uint32_t member, std::span<std::byte> theirs) const;

 private:
  struct Header;
  static size_t bytes(uint32_t members);
  Header& header() const;
  std::byte* latest_records() const;

  pshm::Descriptor file_;
  pshm::Mapping memory_;
  uint32_t exchanges_ = 0;
};

}  // namespace nabe
