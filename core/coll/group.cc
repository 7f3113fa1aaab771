#include "core/coll/group.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/coll/desks.h"
#include "core/job/fail.h"
#include "core/job/job.h"

namespace nabe::coll {

const char* kind_name(Kind kind) {
  static constexpr std::array kNames = {"a barrier",          "a broadcast",   "a reduction to one",
                                        "a reduction to all", "an all-gather", "an all-to-all"};
  return static_cast<size_t>(kind) < kNames.size() ? kNames[static_cast<size_t>(kind)]
                                                   : "nothing known";
}

Group::Group(std::vector<Member> members, uint32_t me)
    : members_(std::move(members)), me_(me), board([this] {
        std::vector<pshm::Board::Member> seats = arrange();
        return pshm::Board(std::move(seats), place_of(me_));
      }()) {}

std::vector<pshm::Board::Member> Group::arrange() {
  by_part_.resize(size());
  std::iota(by_part_.begin(), by_part_.end(), 0);
  starts_ = {0, size()};
  if (job().networked()) {
    std::unordered_map<uint32_t, uint32_t> leaders;
    std::vector<uint32_t> leader_of(size());
    for (uint32_t rank = 0; rank < size(); ++rank) {
      const uint32_t neighborhood = job().layout().neighborhoods.part_of[members_[rank].job_rank];
      leader_of[rank] = leaders.emplace(neighborhood, rank).first->second;
    }
    std::ranges::stable_sort(by_part_, {}, [&](uint32_t rank) { return leader_of[rank]; });
    starts_.clear();
    for (uint32_t i = 0; i < size(); ++i) {
      if (by_part_[i] == leader_of[me_]) my_part_ = starts_.size();
      if (by_part_[i] == leader_of[by_part_[i]]) starts_.push_back(i);
    }
    starts_.push_back(size());
  }
  local_ = part(my_part_);
  std::vector<pshm::Board::Member> seats;
  seats.reserve(local_.size());
  for (const uint32_t rank : local_) seats.push_back(desks().locate(members_[rank]));
  return seats;
}

uint32_t Group::part_of(uint32_t rank) const {
  const std::vector<uint32_t>& neighborhood = job().layout().neighborhoods.part_of;
  uint32_t index = 0;
  while (neighborhood[members_[part(index)[0]].job_rank] != neighborhood[members_[rank].job_rank])
    ++index;
  return index;
}

uint32_t Group::place_of(uint32_t rank) const {
  return std::ranges::lower_bound(local_, rank) - local_.begin();
}

void Group::fail_disagreement(uint32_t rank, uint64_t their_label) const {
  const auto describe = [](uint64_t which) {
    const auto kind = static_cast<Kind>(which & ((1 << kKindBits) - 1));
    const size_t bytes = which >> kKindBits & kSizeMask;
    return kind_name(kind) + (kind == Kind::kBarrier ? "" : format_text(" of %zu bytes", bytes));
  };
  const Rank other = members_[rank].job_rank;
  if (describe(label) == describe(their_label)) {
    fail(nullptr,
         "ranks disagree: this rank and rank %u are both in %s, but differ in its root, type or "
         "operation, or differed in an earlier collective on the team",
         other, describe(label).c_str());
  }
  fail(nullptr,
       "ranks disagree: this rank is in %s, but rank %u is in %s; every member of a team must "
       "start the same collectives in the same order",
       describe(label).c_str(), other, describe(their_label).c_str());
}

}  // namespace nabe::coll
