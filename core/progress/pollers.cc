#include "core/progress/pollers.h"

#include <pthread.h>

#include <thread>

#include "core/job/threads.h"
#include "core/progress/engine.h"

namespace nabe {
namespace {

std::atomic<bool> stopping = false;
std::atomic<unsigned> running = 0;

// The thread is counted already.
void poll_until_stopped() {
  this_thread.belongs_to_library = true;
  if (!stopping) {
    enter("a polling thread");
    engine.wait_until({"a polling thread"}, [] { return stopping.load(); });
  }
  --running;
}

}  // namespace

void* run_poller(void* /*unused*/) {
  pthread_detach(pthread_self());
  ++running;
  poll_until_stopped();
  pthread_exit(nullptr);
}

void start_pollers(unsigned count) {
  stopping = false;
  running += count;
  while (count-- != 0) start_thread("poller", poll_until_stopped);
}

void stop_pollers(Clock::duration patience) {
  stopping = true;
  const unsigned self = this_thread.belongs_to_library ? 1 : 0;
  for (Stopwatch waited; running > self && waited.elapsed() < patience;) {
    engine.ring();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace nabe
