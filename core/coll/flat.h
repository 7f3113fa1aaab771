// A small collective in a small team of neighbours: one step, in which each member posts once and
// reads what it needs from the others. It costs one crossing between caches.
#pragma once

#include "core/am/bytes.h"
#include "core/coll/group.h"

namespace nabe::coll {

inline bool is_flat(const Group& group, const Request& request) {
  constexpr uint32_t kMostMembers = 16;
  constexpr size_t kMostRead = size_t{16} << 10;
  const size_t sources = request.kind == Kind::kBroadcast ? 1 : group.size();
  return group.size() <= kMostMembers && group.parts() == 1 && request.kind < Kind::kAllToAll &&
         request.size <= kMostRead && request.size * sources <= kMostRead;
}

// Folds this step's posts, in the order of the members.
inline void fold_posts(const pshm::Board& board, const Reducer& reducer, std::byte* out,
                       size_t size) {
  const std::byte* folded = board.read(board.size() - 1, size);
  for (uint32_t place = board.size() - 1; place-- != 0; folded = out) {
    reducer.combine(board.read(place, size), folded, out, size);
  }
  if (folded != out) copy_bytes(out, folded, size);
}

// Returns whether it has finished.
inline bool advance_flat(Group& group, const Request& request) {
  pshm::Board& board = group.board;
  const size_t size = request.size;
  const bool is_root = request.root == group.me();
  if (!group.posted) {
    const size_t given = request.kind == Kind::kBroadcast && !is_root ? 0 : size;
    if (!group.may_post(given)) return false;
    copy_bytes(board.draft(given), request.from, given);
    group.post(Group::kEveryone);
    group.posted = true;
    board.warm();
  }

  if (request.kind == Kind::kBroadcast) {
    if (!is_root && !group.heard(request.root)) return false;
    board.warm();  // again, as its readers may have begun to look
    const std::byte* data = is_root ? request.from : board.read(request.root, size);
    if (data != request.to) copy_bytes(request.to, data, size);
  } else if (request.kind != Kind::kReduceToOne || is_root) {
    for (; group.next_place < board.size(); ++group.next_place) {
      if (group.next_place != board.me() && !group.heard(group.next_place)) return false;
    }
    board.warm();
    board.note_all_reached();
    if (request.kind == Kind::kAllGather) {
      for (uint32_t place = 0; place < board.size(); ++place) {
        copy_bytes(request.to + place * size, board.read(place, size), size);
      }
    } else if (size != 0) {
      fold_posts(board, request.reducer, request.to, size);
    }
  }
  board.finish();
  return true;
}

}  // namespace nabe::coll
