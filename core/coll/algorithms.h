// Each collective, for any team and size: shared memory first, then the leaders, then shared
// memory. A reduction's order of operands depends only on the team's shape and the size.
#pragma once

#include "core/coll/group.h"

namespace nabe::coll {

Task perform(Group& group, const Request& request);

}  // namespace nabe::coll
