// Polling threads: they lend themselves to the engine as any waiting thread does, so they serve
// shared memory and the network, and sleep when idle. Only PAR programs have them.
#pragma once

#include "core/base/stopwatch.h"
#include "core/progress/engine.h"

namespace nabe {

class Pollers {
 public:
  explicit Pollers(Engine& engine) : engine_(engine) {}

  void start(unsigned count);
  // Makes the calling thread one of `pollers` until the program begins to exit, then ends it.
  [[noreturn]] static void* join(void* pollers);
  // Returns once no other polling thread is in a handler, or `patience` has run out.
  void stop(Clock::duration patience);

 private:
  void poll_until_stopped();

  Engine& engine_;
  std::atomic<bool> stopping_ = false;
  std::atomic<unsigned> running_ = 0;
};

}  // namespace nabe
