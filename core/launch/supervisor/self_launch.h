// Starts a job from inside a program that no launcher started. Nothing of the program goes on
// running in the process that becomes the supervisor.
#pragma once

#include "core/base/settings.h"
#include "core/launch/supervisor/handoff.h"

namespace nabe {

// Returns only in the ranks. A fork would lose the program's other threads, so if it has any, it
// starts afresh as it was first started, and each rank runs it from the top. Throws.
Handoff launch_self(const Settings& settings);

}  // namespace nabe
