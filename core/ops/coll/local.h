// Collectives among a group's members in this neighborhood, through their board, in chunks.
// Members are named by their places on it. In the first step of each, every member posts.
#pragma once

#include "core/ops/coll/group.h"

namespace nabe::coll {

Task local_broadcast(Group& group, uint32_t root, std::byte* to, const std::byte* from,
                     size_t size);

// `reader` is a place, or Group::kEveryone. The result does not depend on which.
// An element fits in a chunk.
Task local_reduce(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                  const Reducer& reducer);

// The reader receives the members' bytes in the order of their places.
Task local_gather(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size);

// `to` and `from` have a block for every member of the group, of which the neighbours' are used.
Task local_all_to_all(Group& group, std::byte* to, const std::byte* from, size_t size);

}  // namespace nabe::coll
