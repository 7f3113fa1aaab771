// Collectives among a group's leaders, over the network, in a logarithmic number of rounds.
// Neighborhoods are named by their parts of the group.
#pragma once

#include "core/ops/coll/group.h"

namespace nabe::coll {

Task broadcast_across(Group& group, uint32_t root_part, std::byte* data, size_t size);

// `to` may be `from`. Operands combine in the order of the parts, and every reader gets the same
// bits. `reader` is a part, or Group::kEveryone.
Task reduce_across(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                   const Reducer& reducer);

// `blocks` starts with this part's `size` bytes a member; the later parts' follow, cyclically.
Task gather_across(Group& group, std::byte* blocks, size_t size);

// For every member, not only leaders: the blocks to and from other neighborhoods.
Task all_to_all_across(Group& group, std::byte* to, const std::byte* from, size_t size);

}  // namespace nabe::coll
