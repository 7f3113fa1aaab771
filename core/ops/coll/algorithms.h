// Each collective, for any team and size: shared memory first, then the leaders, then shared
// memory. A reduction's order of operands depends only on the team's shape and the size.
#pragma once

#include "core/base/fail.h"
#include "core/ops/coll/flat.h"

namespace nabe::coll {

Task perform(Group& group, const Request& request);

// Runs the group's current collective as far as it goes; returns whether it has finished.
[[gnu::always_inline]] inline bool advance(Group& group, const Request& request) {
  if (!group.resume) [[likely]] {
    if (group.posted || is_flat(group, request)) return advance_flat(group, request);
    group.task = perform(group, request);
    group.resume = group.task.frame();
  }
  guarded(kind_name(request.kind), group.resume);
  if (!group.task.frame().done()) return false;
  group.task = {};
  group.resume = {};
  return true;
}

}  // namespace nabe::coll
