// A small collective in a small team of neighbours: one step, in which each member posts once and
// reads what it needs from the others. It costs one crossing between caches.
#pragma once

#include "core/ops/coll/group.h"

namespace nabe::coll {

inline bool is_flat(const Group& group, const Request& request) {
  constexpr uint32_t kMostMembers = 16;
  constexpr size_t kMostRead = size_t{16} << 10;
  const size_t sources = request.kind == Kind::kBroadcast ? 1 : group.size();
  return group.size() <= kMostMembers && group.parts() == 1 && request.kind < Kind::kAllToAll &&
         request.size <= kMostRead && request.size * sources <= kMostRead;
}

// Folds this step's posts from byte `at`, in the order of the members. `mine`, unless it is null,
// stands in for this member's. `room` is the size that they were posted with.
inline void fold_posts(const pshm::Board& board, const Reducer& reducer, const std::byte* mine,
                       std::byte* out, size_t size, size_t room, size_t at = 0) {
  const auto operand = [&](uint32_t place) {
    return mine && place == board.me() ? mine : board.read(place, room) + at;
  };
  const std::byte* folded = operand(board.size() - 1);
  for (uint32_t place = board.size() - 1; place-- != 0; folded = out) {
    reducer.combine(operand(place), folded, out, size);
  }
  if (folded != out) nabe_copy(out, folded, size);
}

// Returns whether it has finished.
inline bool advance_flat(Group& group, const Request& request) {
  pshm::Board& board = group.board;
  const size_t size = request.size;
  const bool is_root = request.root == group.me();
  const bool broadcasts = request.kind == Kind::kBroadcast;
  if (!group.posted) {
    const bool unread =
        broadcasts ? !is_root
                   : request.kind == Kind::kReduceToOne && is_root && request.from != request.to;
    const size_t given = unread ? 0 : size;
    if (!group.may_post(given)) return false;
    nabe_copy(board.draft(given), request.from, given);
    if (broadcasts && is_root) {
      group.announce();
    } else {
      group.post(Group::kEveryone);
    }
    group.posted = true;
    board.warm();
  }

  if (broadcasts) {
    if (!is_root && !group.heard(request.root)) return false;
    board.warm();  // again, as its readers may have begun to look
    const std::byte* data = is_root ? request.from : board.read(request.root, size);
    if (data != request.to) nabe_copy(request.to, data, size);
  } else if (request.kind != Kind::kReduceToOne || is_root) {
    for (; group.next_place < board.size(); ++group.next_place) {
      if (group.next_place != board.me() && !group.heard(group.next_place)) return false;
    }
    board.warm();
    board.note_all_reached();
    if (request.kind == Kind::kAllGather) {
      for (uint32_t place = 0; place < board.size(); ++place) {
        nabe_copy(request.to + place * size, board.read(place, size), size);
      }
    } else if (size != 0) {
      fold_posts(board, request.reducer, request.from != request.to ? request.from : nullptr,
                 request.to, size, size);
    }
  }
  board.finish();
  return true;
}

}  // namespace nabe::coll
