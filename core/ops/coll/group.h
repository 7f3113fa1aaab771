// A team, as its collectives see it: a board for the members in this neighborhood, and a leader
// for each neighborhood. Collectives run one after another, in the order that they were started.
// Every post and message carries the collective's label, so a disagreement is never acted on.
#pragma once

#include <vector>

#include <functional>

#include "core/base/partition.h"
#include "core/ops/coll/request.h"
#include "core/ops/coll/task.h"
#include "core/ops/coll/tree.h"
#include "core/progress/event.h"
#include "pshm/board.h"

namespace nabe::coll {

// What a rank sets aside for a group, and tells the other members: a slot in shared memory, and an
// address for messages from other neighborhoods.
struct Enrolment {
  uint64_t base;  // how many steps the slot has served before
  uint32_t slot;
  uint32_t address;  // never used twice
};

struct Member {
  Rank job_rank;
  Enrolment enrolment;
};

struct Operation {
  Request request;
  Event* event = nullptr;
  Operation* next = nullptr;
};

class Messages;

class Group {
 public:
  // On the board, the leader is first.
  static constexpr uint32_t kLeader = 0;
  static constexpr uint32_t kEveryone = ~uint32_t{0};

  // What it is given by the rank that it belongs to.
  struct Surroundings {
    std::function<pshm::Board::Member(const Member& neighbour)> locate;
    Messages& messages;
    bool crowded;  // ranks take turns on this host's CPUs
  };

  // Both tables outlive it, and the second is a Partition's. With no table of members it is the
  // whole job, in which every rank has the enrolment `common`.
  Group(std::span<const Member> members, const Enrolment& common, std::span<const uint32_t> parts,
        uint32_t me, const Surroundings& surroundings);

  uint32_t size() const { return parts_.ranks(); }
  uint32_t me() const { return me_; }
  Member member(uint32_t rank) const {
    return members_.empty() ? Member{rank, common_enrolment_} : members_[rank];
  }

  // The members by neighborhood. Each part's first leads it, and a mate's index is its place on the
  // board.
  const Partition& partition() const { return parts_; }
  uint32_t parts() const { return parts_.parts(); }
  uint32_t my_part() const { return parts_.my_part(); }
  bool is_here(uint32_t rank) const { return parts_.part_of(rank) == my_part(); }
  bool leads() const { return board.me() == kLeader; }

  // The tree follows the hardware unless the order of the operands could change a result.
  const Tree& tree(bool order_matters);

  // The board, for the running collective. Those that return false note whom they wait for.
  bool may_post(size_t size) {
    const uint32_t place = board.holdup(size);
    if (place == board.size()) [[likely]]
      return true;
    board.await_finish(place);
    return wait_for(parts_.mates()[place]);
  }
  // One of everyone's posts. Only the last wakes the reader, or a crowd would wake once for each.
  void post(uint32_t reader) {
    board.post(label);
    if ((reader == kEveryone ? board.anyone_asleep() : board.asleep(reader)) && board.all_posted())
        [[unlikely]]
      reader == kEveryone ? board.wake_others() : board.wake(reader);
  }
  // A post that the parent reads. Only the last of its children wakes it.
  void post_up(const Tree& tree) {
    board.post(label);
    if (board.asleep(tree.parent) && board.all_posted(tree.siblings)) [[unlikely]]
      board.wake(tree.parent);
  }
  // The one post that everyone reads.
  void announce() {
    board.post(label);
    board.wake_others();
  }
  bool heard(uint32_t place) {
    if (!board.posted(place)) return wait_for(parts_.mates()[place]);
    if (board.label(place) != label) [[unlikely]]
      fail_disagreement(parts_.mates()[place], board.label(place));
    return true;
  }

  bool wait_for(uint32_t rank) {
    awaited = rank;
    return false;
  }
  [[noreturn]] void fail_disagreement(uint32_t rank, uint64_t their_label) const;

  // Suspends the running algorithm until a later poll.
  auto stall() {
    struct Stall : std::suspend_always {
      void await_suspend(std::coroutine_handle<> here) const noexcept { *resume = here; }
      std::coroutine_handle<>* resume;
    };
    return Stall{{}, &resume};
  }

  // Memory that the running algorithm may use, kept so that its pages stay backed.
  std::byte* scratch(size_t bytes) {
    if (scratch_.size() < bytes) scratch_ = std::vector<std::byte>(bytes);
    return scratch_.data();
  }

  // Makes `request` the running collective.
  void begin(const Request& request) {
    constexpr uint64_t kMix = 0x9e3779b97f4a7c15;
    const uint64_t detail =
        request.reducer.identity() << 32 ^ request.root ^ (request.size & ~kSizeMask);
    // The kind, the purpose and the size, under a hash of the rest and of every earlier label.
    label = (((label >> kHashShift) + label + detail + 1) * kMix) >> kHashShift << kHashShift |
            (request.size & kSizeMask) << kSizeShift |
            static_cast<uint64_t>(request.purpose) << kKindBits |
            static_cast<uint64_t>(request.kind);
    sequence += 1;
    first_step = board.step();
    carried_data |= request.size != 0;
    next_place = 0;
    posted = false;
  }

 private:
  static constexpr unsigned kKindBits = 3;
  static constexpr unsigned kSizeShift = kKindBits + 4;
  static constexpr unsigned kHashShift = 40;
  static constexpr uint64_t kSizeMask = (uint64_t{1} << (kHashShift - kSizeShift)) - 1;

  static std::string describe(uint64_t label);
  pshm::Board open_board(const Surroundings& surroundings) const;

  std::span<const Member> members_;
  Enrolment common_enrolment_ = {};
  uint32_t me_;
  Partition parts_;
  std::vector<std::byte> scratch_;
  std::array<std::optional<Tree>, 2> trees_;

 public:
  pshm::Board board;
  Messages& messages;  // to and from the members in other neighborhoods
  const bool crowded;
  bool carried_data = false;  // in any collective so far

  // The running collective.
  uint64_t label = 0;
  Observed<uint64_t> sequence;  // how many have begun
  uint64_t first_step = 0;
  uint32_t awaited = 0;
  uint32_t next_place = 0;
  bool posted = false;
  Task task;
  std::coroutine_handle<> resume;
  uint64_t messages_taken = 0;
  size_t unanswered = 0;  // a measure of broadcasts since the leaders last heard from each other

  // For the scheduler.
  Operation* first = nullptr;
  Operation* last = nullptr;
  uint64_t audited_at = 0;
  uint64_t probed_at = 0;
};

const char* kind_name(Kind kind);

}  // namespace nabe::coll
