// Shared memory for a group's collectives. Members go through the same numbered steps; in a step
// each may post once, at its own slot, and read any other's post.
// A post stays untouched until every member has finished its step, and a staged one a step longer.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "pshm/mailbox.h"

namespace nabe::pshm {

// One member's lines. Its step numbers only grow, so it serves group after group uncleared.
struct CollectiveSlot {
  static constexpr uint32_t kPosts = 32;

  struct alignas(kLine) Post {
    static constexpr size_t kInline = 48;

    std::atomic<uint64_t> stamp;  // the step + 1, stored last
    uint64_t label;               // for the layer above
    std::array<std::byte, kInline> data;
  };

  alignas(kApart) std::atomic<uint64_t> finished;  // steps
  std::atomic<bool> awaited;                       // a member sleeps until it finishes another
  std::atomic<bool> leaving;                       // the last to leave has yet to tidy up
  std::atomic<uint32_t> left;                      // at the first slot: how many members have
  alignas(kApart) std::array<Post, kPosts> posts;
};

// Where a member's larger posts lie.
struct Staging {
  static constexpr uint32_t kChunks = 16;  // together they outgrow a core's cache, as an arena does
  static constexpr size_t kChunk = size_t{128} << 10;

  alignas(kApart) std::array<std::array<std::byte, kChunk>, kChunks> chunks;
};

class Board {
 public:
  struct Member {
    CollectiveSlot* slot;
    Staging* staging;
    Door* door;
    uint64_t base;  // the slot's step count when the group began
  };

  Board(std::vector<Member> members, uint32_t me)
      : members_(std::move(members)), self_(members_[me]), me_(me) {}

  uint32_t size() const { return static_cast<uint32_t>(members_.size()); }
  uint32_t me() const { return me_; }
  uint64_t step() const { return step_; }
  const auto& locality(uint32_t member) const { return members_[member].door->locality; }

  // A member that may still be reading where this step's post of `size` bytes would go, or size().
  uint32_t holdup(size_t size) {
    const uint64_t lead =
        size <= CollectiveSlot::Post::kInline ? CollectiveSlot::kPosts : Staging::kChunks - 1;
    return step_ < all_finished_ + lead ? this->size() : laggard(step_ - lead + 1);
  }

  // Has a member that holds this one up wake it, if it is about to sleep.
  void await_finish(uint32_t member) const {
    std::atomic<bool>& awaited = members_[member].slot->awaited;
    if (!self_.door->bell.has_sleepers() || awaited.load(std::memory_order_relaxed)) return;
    awaited = true;
    self_.door->bell.ring();  // the member may have missed that, so arm and look again
  }

  // Where to write this step's post, once nobody holds it up.
  std::byte* draft(size_t size) const { return data(self_, size); }

  void post(uint64_t label) const {
    CollectiveSlot::Post& line = current(self_);
    line.label = label;
    line.stamp.store(self_.base + step_ + 1, std::memory_order_release);
  }

  bool posted(uint32_t member) const {
    const Member& other = members_[member];
    // Pairs with the release in post().
    return current(other).stamp.load(std::memory_order_acquire) == other.base + step_ + 1;
  }
  // Whether a member has posted in `step`, or is past it.
  bool reached(uint32_t member, uint64_t step) const {
    const Member& other = members_[member];
    const uint64_t number = other.base + step;
    return other.slot->finished > number ||
           other.slot->posts[number % CollectiveSlot::kPosts].stamp > number;
  }
  uint64_t label(uint32_t member) const { return current(members_[member]).label; }
  const std::byte* read(uint32_t member, size_t size) const { return data(members_[member], size); }

  // Where a post lies that is its step's only one with data. Whoever makes it, it borrows the first
  // member's staging, so that taking turns touches no more memory.
  std::byte* notice(uint32_t member, size_t size) const {
    return data(members_[size <= CollectiveSlot::Post::kInline ? member : 0], size);
  }

  // A member's staging for this step, and for the one before.
  std::byte* chunk(uint32_t member, uint64_t steps_ago = 0) const {
    return members_[member].staging->chunks[(step_ - steps_ago) % Staging::kChunks].data();
  }

  // Records what the caller has learnt from posts: that all had reached `steps_ago` steps back.
  void note_all_reached(uint64_t steps_ago = 0) { all_finished_ = step_ - steps_ago; }

  void finish() {
    CollectiveSlot& slot = *self_.slot;
    slot.finished.store(self_.base + ++step_, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with a sleeper's arming
    if (slot.awaited.load(std::memory_order_relaxed)) [[unlikely]] {
      slot.awaited = false;
      wake_others();
    }
  }

  // For all members or none, after their last step. The last of them calls tidy(member, staging)
  // for each, while nobody can be using it.
  template <class Tidy>
  void leave(Tidy&& tidy) {
    self_.slot->leaving = true;
    if (++members_[0].slot->left != size()) return;
    members_[0].slot->left = 0;
    for (uint32_t member = 0; member < size(); ++member) {
      tidy(member, *members_[member].staging);
      members_[member].slot->leaving = false;
    }
  }

  // Whether nobody will touch this member's slot again, unless a new step begins.
  bool settled() { return laggard(step_) == size() && !self_.slot->leaving; }

  void wake(uint32_t member) const { members_[member].door->bell.ring(); }
  void wake_others() const {
    for (const Member& member : members_) {
      if (member.slot != self_.slot) member.door->bell.ring();
    }
  }

  bool asleep(uint32_t member) const { return members_[member].door->bell.has_sleepers(); }
  bool anyone_asleep() const {
    return std::ranges::any_of(
        members_, [](const Member& member) { return member.door->bell.has_sleepers(); });
  }

  // After this member's post. Of those that post last and ask, at least one is told yes.
  template <class Members>
  bool all_posted(const Members& members) const {
    std::atomic_thread_fence(std::memory_order_seq_cst);  // pairs with the same in the others
    return std::ranges::all_of(members, [this](uint32_t member) { return posted(member); });
  }
  bool all_posted() const { return all_posted(std::views::iota(0U, size())); }

  // Whether every member that last ran on `cpu` has posted.
  bool all_posted_on(int cpu) const {
    for (uint32_t member = 0; member < size(); ++member) {
      const int theirs = members_[member].door->cpu();
      if ((theirs == cpu || theirs == Door::kNoCpu) && !posted(member)) return false;
    }
    return true;
  }

  // Starts taking the next post's line from those who read it a lap ago.
  void warm() const {
    prefetch_for_write(&self_.slot->posts[(self_.base + step_ + 1) % CollectiveSlot::kPosts]);
  }

 private:
  CollectiveSlot::Post& current(const Member& member) const {
    return member.slot->posts[(member.base + step_) % CollectiveSlot::kPosts];
  }

  std::byte* data(const Member& member, size_t size) const {
    return size <= CollectiveSlot::Post::kInline
               ? current(member).data.data()
               : member.staging->chunks[step_ % Staging::kChunks].data();
  }

  // A member that has finished fewer than `steps`, or size().
  uint32_t laggard(uint64_t steps) {
    uint64_t least = step_;
    for (uint32_t i = 0; i < size(); ++i) {
      // Pairs with the release in finish().
      const uint64_t finished =
          members_[i].slot->finished.load(std::memory_order_acquire) - members_[i].base;
      if (finished < steps) return i;
      least = std::min(least, finished);
    }
    all_finished_ = least;
    return size();
  }

  std::vector<Member> members_;
  Member self_;
  uint32_t me_;
  uint64_t step_ = 0;
  uint64_t all_finished_ = 0;  // steps that every member is known to have finished
};

}  // namespace nabe::pshm
