#include "core/ops/coll/group.h"

#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe::coll {

const char* kind_name(Kind kind) {
  static constexpr std::array kNames = {
      "a barrier",     "a broadcast",   "a reduction to one", "a reduction to all",
      "an all-gather", "an all-to-all", "a gather",           "a split or a publication"};
  return static_cast<size_t>(kind) < kNames.size() ? kNames[static_cast<size_t>(kind)]
                                                   : "nothing known";
}

Group::Group(std::span<const Member> members, const Enrolment& common,
             std::span<const uint32_t> parts, uint32_t me, const Surroundings& surroundings)
    : members_(members),
      common_enrolment_(common),
      me_(me),
      parts_(parts, me),
      board(open_board(surroundings)),
      messages(surroundings.messages),
      crowded(surroundings.crowded) {}

pshm::Board Group::open_board(const Surroundings& surroundings) const {
  std::vector<pshm::Board::Member> neighbours;
  neighbours.reserve(parts_.mates().size());
  for (const uint32_t rank : parts_.mates())
    neighbours.push_back(surroundings.locate(member(rank)));
  return {std::move(neighbours), parts_.my_index()};
}

const Tree& Group::tree(bool order_matters) {
  std::optional<Tree>& built = trees_[order_matters];
  if (built) return *built;
  std::vector<Tree::Locality> members(board.size());
  for (uint32_t place = 0; !order_matters && place < board.size(); ++place)
    members[place] = board.locality(place);
  // Where ranks take turns on the CPUs, each level would cost a round of turns.
  return built.emplace(members, board.me(),
                       crowded && !order_matters ? board.size() : Tree::kMostChildren);
}

std::string Group::describe(uint64_t label) {
  static constexpr std::array<const char*, 1 << (kSizeShift - kKindBits)> kPurposes = {
      nullptr,
      "gasnet_barrier",
      "start-up",
      "the attaching of segments",
      "the publishing of segments",
      "the making of a team",
      "nabe::quiesce",
      "the end of a nabe::Job",
      "the making of a nabe::Handler",
      "the end of a nabe::Handler"};
  if (const char* purpose = kPurposes[(label >> kKindBits) % kPurposes.size()]) return purpose;
  const auto kind = static_cast<Kind>(label & ((1 << kKindBits) - 1));
  const size_t bytes = label >> kSizeShift & kSizeMask;
  return kind_name(kind) + (kind == Kind::kBarrier ? "" : format_text(" of %zu bytes", bytes));
}

void Group::fail_disagreement(uint32_t rank, uint64_t their_label) const {
  const Rank other = member(rank).job_rank;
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
