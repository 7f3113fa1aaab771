// Start-up and shut-down: puts the layers together, once for each job, for whichever front
// asks first. When start() returns, every rank has started and can be reached.
#pragma once

#include <optional>
#include <string_view>

#include "core/config/quantity.h"
#include "core/team/team.h"

namespace nabe::runtime {

struct Options {
  const char* call;
  bool threaded = false;       // the program allows handlers on the library's threads
  bool defer_pollers = false;  // it will start them itself
  uint32_t ranks = 0;          // to start if no launcher has; zero leaves it to the setting
  std::optional<MemoryShare> max_segment = {};  // instead of the default
};

// Collective, before start(): joins a job that the program hosts. Throws.
void join(Fences& programs);
// Ends the job on any failure.
void start(const Options& options);
// Whether start() has been called, and whether it has returned.
bool has_begun();
bool started();
// Fails `call` unless it has.
void require_started(const char* call);

unsigned polling_threads();
// The smallest of all ranks' offers.
uint64_t segment_offer_everywhere();

// Collective. Returns once every message in flight, and every reply to one, has been handled.
void quiesce(const Caller& caller);
// Collective. Quiesces, and closes the library; the program goes on.
void finalize(const char* call);
// Collective, in a hosted job. Finalizes, and frees all that the job had, so that another may
// follow.
void leave(const char* call);

}  // namespace nabe::runtime
