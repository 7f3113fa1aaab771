// Polling threads: they lend themselves to the engine as any waiting thread does, so they serve
// shared memory and the network, and sleep when idle. Only PAR programs have them.
#pragma once

#include "core/config/stopwatch.h"

namespace nabe {

// Makes the calling thread a polling thread until the program begins to exit, then ends it.
[[noreturn]] void* run_poller(void* unused);
void start_pollers(unsigned count);
// Returns once no other polling thread is in a handler, or `patience` has run out.
void stop_pollers(Clock::duration patience);

}  // namespace nabe
