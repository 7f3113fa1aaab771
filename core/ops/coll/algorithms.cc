#include "core/ops/coll/algorithms.h"

#include <algorithm>
#include <memory>

#include "core/ops/coll/across.h"
#include "core/ops/coll/local.h"

namespace nabe::coll {
namespace {

// Bounds the memory that a reduction needs besides the program's buffers.
constexpr size_t kSlice = size_t{4} << 20;

Task broadcast(Group& group, const Request& request) {
  const uint32_t root_part = group.partition().part_of(request.root);
  const bool from_here = root_part == group.my_part();
  if (from_here) {
    co_await local_broadcast(group, group.partition().index_of(request.root), request.to,
                             request.from, request.size);
  }
  if (group.leads() && group.parts() > 1)
    co_await broadcast_across(group, root_part, request.to, request.size);
  if (!from_here)
    co_await local_broadcast(group, Group::kLeader, request.to, request.to, request.size);
}

Task gather_to_leaders(Group& group, std::byte* to, const std::byte* from, size_t size) {
  if (group.parts() == 1) {
    co_await local_gather(group, Group::kLeader, to, from, size);
    co_return;
  }
  std::vector<std::byte> blocks(group.leads() ? size * group.size() : 0);
  co_await local_gather(group, Group::kLeader, blocks.data(), from, size);
  if (!group.leads()) co_return;
  co_await gather_across(group, blocks.data(), size);
  const Partition& partition = group.partition();
  for (size_t i = 0; i < group.size(); ++i) {
    const uint32_t rank =
        partition.order()[(partition.start_of(group.my_part()) + i) % group.size()];
    std::copy_n(blocks.data() + i * size, size, to + rank * size);
  }
}

Task all_gather(Group& group, std::byte* to, const std::byte* from, size_t size) {
  // Below that, reading everyone's line costs each member more than reading the leader's copy.
  if (group.parts() == 1 && size >= pshm::kLine) {
    co_await local_gather(group, Group::kEveryone, to, from, size);
    co_return;
  }
  co_await gather_to_leaders(group, to, from, size);
  co_await local_broadcast(group, Group::kLeader, to, to, size * group.size());
}

Task shared_gather(Group& group, const Request& request) {
  co_await gather_to_leaders(group, request.to, request.from, request.size);
  co_await local_broadcast(group, Group::kLeader, nullptr, nullptr, 0);
}

Task gather_locally(Group& group, const Request& request) {
  co_await local_gather(group, Group::kLeader, request.to, request.from, request.size);
  co_await local_broadcast(group, Group::kLeader, request.to, request.to,
                           request.size * group.board.size());
}

// For an element larger than a chunk, or an order that the neighborhoods would break.
Task reduce_by_gathering(Group& group, std::byte* to, const std::byte* from, size_t size,
                         const Reducer& reducer) {
  std::vector<std::byte> all(size * group.size());
  co_await all_gather(group, all.data(), from, size);
  if (!to) co_return;
  std::copy_n(&all[all.size() - size], size, to);
  for (uint32_t rank = group.size() - 1; rank-- != 0;)
    reducer.combine(&all[rank * size], to, to, size);
}

// `to` is null on the members that do not get the result; `root` is a rank, or Group::kEveryone.
Task reduce_slice(Group& group, uint32_t root, std::byte* to, const std::byte* from, size_t size,
                  const Reducer& reducer) {
  if (group.parts() == 1) {
    co_await local_reduce(group, root, to, from, size, reducer);
    co_return;
  }
  const auto partial =
      group.leads() && !to ? std::make_unique_for_overwrite<std::byte[]>(size) : nullptr;
  std::byte* result = to ? to : partial.get();
  const bool alone = group.board.size() == 1;
  if (!alone) co_await local_reduce(group, Group::kLeader, result, from, size, reducer);
  const uint32_t reader = root == Group::kEveryone ? root : group.partition().part_of(root);
  if (group.leads())
    co_await reduce_across(group, reader, result, alone ? from : result, size, reducer);
  if (!alone && (reader == Group::kEveryone || reader == group.my_part())) {
    co_await local_broadcast(group, Group::kLeader, to, result, size);
  }
}

Task reduce(Group& group, const Request& request) {
  const Reducer& reducer = request.reducer;
  const uint32_t root = request.kind == Kind::kReduceToOne ? request.root : Group::kEveryone;
  const bool receives = root == Group::kEveryone || root == group.me();
  const bool gathers =
      reducer.element_size() > pshm::Staging::kChunk ||
      (reducer.needs_rank_order() && !std::ranges::is_sorted(group.partition().order()));
  const size_t most = gathers ? kSlice / group.size() : kSlice;
  const size_t slice = std::max<size_t>(most / reducer.element_size(), 1) * reducer.element_size();
  for (size_t at = 0; at < request.size; at += slice) {
    std::byte* to = receives ? request.to + at : nullptr;
    const size_t size = std::min(slice, request.size - at);
    if (gathers) {
      co_await reduce_by_gathering(group, to, request.from + at, size, reducer);
    } else {
      co_await reduce_slice(group, root, to, request.from + at, size, reducer);
    }
  }
}

Task all_to_all(Group& group, const Request& request) {
  const size_t size = request.size;
  const std::byte* from = request.from;
  std::vector<std::byte> saved;
  if (from == request.to && group.parts() > 1) {
    saved.assign(from, from + size * group.size());
    from = saved.data();
  }
  co_await local_all_to_all(group, request.to, from, size);
  if (group.parts() > 1) co_await all_to_all_across(group, request.to, from, size);
}

}  // namespace

Task perform(Group& group, const Request& request) {
  if (request.kind == Kind::kBroadcast) return broadcast(group, request);
  if (request.kind == Kind::kAllGather)
    return all_gather(group, request.to, request.from, request.size);
  if (request.kind == Kind::kAllToAll) return all_to_all(group, request);
  if (request.kind == Kind::kSharedGather) return shared_gather(group, request);
  if (request.kind == Kind::kLocalGather) return gather_locally(group, request);
  if (request.size != 0) return reduce(group, request);
  return reduce_slice(group, Group::kEveryone, nullptr, nullptr, 0, request.reducer);
}

}  // namespace nabe::coll
