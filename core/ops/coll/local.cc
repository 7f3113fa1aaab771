#include "core/ops/coll/local.h"

#include <algorithm>

#include "core/ops/coll/flat.h"

namespace nabe::coll {
namespace {

constexpr size_t kChunk = pshm::Staging::kChunk;
constexpr size_t kLeastChunk = size_t{16} << 10;
// Up to here members fold whole vectors; above, each folds a share.
constexpr size_t kMostFoldedAlone = 2048;
constexpr uint32_t kFewMembers = 3;

// Whether everyone has posted; it goes on from where it stopped.
bool heard_all(Group& group, uint32_t& place) {
  for (; place < group.board.size(); ++place) {
    if (!group.heard(place)) return false;
  }
  group.board.note_all_reached();
  return true;
}

bool reads(const Group& group, uint32_t reader) {
  return reader == Group::kEveryone || reader == group.board.me();
}

// Several chunks to a transfer, so that its reader starts while its writer goes on. Where they take
// turns on a CPU, it is better that the writer can get far ahead.
size_t pipelined_chunk(const Group& group, size_t size) {
  if (group.crowded) return kChunk;
  return std::clamp(pshm::round_up(size / 8, pshm::kLine), kLeastChunk, kChunk);
}

// One step, in which only the reader waits.
Task fold_alone(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                const Reducer& reducer) {
  pshm::Board& board = group.board;
  const bool is_reader = reader == board.me();
  const std::byte* unposted = is_reader && to != from ? from : nullptr;
  while (!group.may_post(size)) co_await group.stall();
  if (!unposted) nabe_copy(board.draft(size), from, size);
  group.post(reader);
  if (is_reader) {
    for (uint32_t place = 0; !heard_all(group, place);) co_await group.stall();
    if (size != 0) fold_posts(board, reducer, unposted, to, size, size);
  }
  board.finish();
}

// One step. Each member folds its children's posts into its own, and the readers read the leader's.
Task fold_up_tree(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                  const Reducer& reducer) {
  pshm::Board& board = group.board;
  const Tree& tree = group.tree(reducer.order_matters());
  while (!group.may_post(size)) co_await group.stall();
  for (const uint32_t child : tree.children) {
    while (!group.heard(child)) co_await group.stall();
  }
  const std::byte* folded = from;
  if (!tree.children.empty() && size != 0) {
    std::byte* out = group.scratch(size);  // not the post, which its readers are watching
    folded = board.read(tree.children.back(), size);
    for (size_t i = tree.children.size(); i-- != 0; folded = out)
      reducer.combine(i == 0 ? from : board.read(tree.children[i - 1], size), folded, out, size);
  }
  nabe_copy(board.draft(size), folded, size);
  if (!group.leads()) {
    group.post_up(tree);
  } else if (reader == Group::kEveryone) {
    group.announce();
  } else {
    group.post(reader);
  }
  if (reads(group, reader)) {
    while (!group.heard(Group::kLeader)) co_await group.stall();
    board.note_all_reached();
    nabe_copy(to, board.read(Group::kLeader, size), size);
  }
  board.finish();
}

// A chunk, divided among the members at element boundaries.
struct Shares {
  size_t start(uint32_t place) const { return std::min(place * step, size); }
  size_t length(uint32_t place) const { return start(place + 1) - start(place); }

  size_t size;
  size_t step;
};

// Two steps. Each member posts the others' shares; then folds its own into the gap, and says so.
Task reduce_chunk(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                  const Reducer& reducer) {
  pshm::Board& board = group.board;
  const uint32_t me = board.me();
  const size_t unit =
      reducer.element_size() * std::max<size_t>(pshm::kLine / reducer.element_size(), 1);
  const Shares shares = {size, pshm::round_up((size + board.size() - 1) / board.size(), unit)};
  const size_t start = shares.start(me);
  const size_t length = shares.length(me);

  while (!group.may_post(kChunk)) co_await group.stall();
  std::byte* mine = board.chunk(me);
  nabe_copy(mine, from, start);
  nabe_copy(mine + start + length, from + start + length, size - start - length);
  group.post(Group::kEveryone);
  for (uint32_t place = 0; !heard_all(group, place);) co_await group.stall();
  // A copy takes the readers' lines more quickly than the reducer's stores do.
  const bool direct = reads(group, reader) && to != from;
  fold_posts(board, reducer, from + start, (direct ? to : mine) + start, length, kChunk, start);
  if (direct) nabe_copy(mine + start, to + start, length);
  board.finish();

  while (!group.may_post(0)) co_await group.stall();
  group.post(reader);
  for (uint32_t i = direct ? 1 : 0; reads(group, reader) && i < board.size(); ++i) {
    const uint32_t place = (me + i) % board.size();
    while (!group.heard(place)) co_await group.stall();
    nabe_copy(to + shares.start(place), board.chunk(place, 1) + shares.start(place),
              shares.length(place));
  }
  board.finish();
}

}  // namespace

Task local_broadcast(Group& group, uint32_t root, std::byte* to, const std::byte* from,
                     size_t size) {
  pshm::Board& board = group.board;
  const bool is_root = root == board.me();
  if (board.size() == 1) {
    if (to != from && to) nabe_copy(to, from, size);
    co_return;
  }
  const size_t chunk = pipelined_chunk(group, size);
  size_t at = 0;
  do {
    const size_t length = std::min(chunk, size - at);
    if (is_root || at == 0) {
      while (!group.may_post(is_root ? length : 0)) co_await group.stall();
      if (is_root) nabe_copy(board.notice(root, length), from + at, length);
      is_root ? group.announce() : group.post(root);
    }
    while (!group.heard(root)) co_await group.stall();
    if (to && !(is_root && to == from))
      nabe_copy(to + at, is_root ? from + at : board.notice(root, length), length);
    board.finish();
  } while ((at += chunk) < size);
}

Task local_reduce(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                  const Reducer& reducer) {
  if (group.board.size() == 1) {
    if (to != from) nabe_copy(to, from, size);
  } else if (size > kMostFoldedAlone) {
    // Shares pay for their second step only where many members fold them at the same time.
    const bool alone =
        reader != Group::kEveryone && (group.board.size() <= kFewMembers || group.crowded);
    const size_t most =
        alone ? std::max(pipelined_chunk(group, size), reducer.element_size()) : kChunk;
    const size_t chunk = most - most % reducer.element_size();
    for (size_t at = 0; at < size; at += chunk) {
      co_await (alone ? fold_alone : reduce_chunk)(group, reader, to ? to + at : nullptr, from + at,
                                                   std::min(chunk, size - at), reducer);
    }
  } else if (reader != Group::kEveryone && group.board.size() <= Tree::kMostChildren + 1) {
    co_await fold_alone(group, reader, to, from, size, reducer);
  } else {
    co_await fold_up_tree(group, reader, to, from, size, reducer);
  }
}

Task local_gather(Group& group, uint32_t reader, std::byte* to, const std::byte* from,
                  size_t size) {
  pshm::Board& board = group.board;
  size_t at = 0;
  do {
    const size_t length = std::min(kChunk, size - at);
    while (!group.may_post(length)) co_await group.stall();
    nabe_copy(board.draft(length), from + at, length);
    group.post(reader);
    for (uint32_t place = 0; reads(group, reader) && place < board.size(); ++place) {
      while (!group.heard(place)) co_await group.stall();
      nabe_copy(to + place * size + at, board.read(place, length), length);
    }
    board.finish();
  } while ((at += kChunk) < size);
}

Task local_all_to_all(Group& group, std::byte* to, const std::byte* from, size_t size) {
  pshm::Board& board = group.board;
  const std::span<const uint32_t> ranks = group.partition().mates();
  const size_t slice = kChunk / board.size();
  size_t at = 0;
  do {
    const size_t length = std::min(slice, size - at);
    const size_t total = length * board.size();
    while (!group.may_post(total)) co_await group.stall();
    for (uint32_t place = 0; place < board.size(); ++place) {
      nabe_copy(board.draft(total) + place * length, from + ranks[place] * size + at, length);
    }
    group.post(Group::kEveryone);
    for (uint32_t place = 0; place < board.size(); ++place) {
      while (!group.heard(place)) co_await group.stall();
      nabe_copy(to + ranks[place] * size + at, board.read(place, total) + board.me() * length,
                length);
    }
    board.finish();
  } while ((at += slice) < size);
}

}  // namespace nabe::coll
