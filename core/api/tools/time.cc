#include <algorithm>
#include <ctime>
#include <ratio>

#include "nabe/tools_time.h"

namespace {

uint64_t nanoseconds_on(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return uint64_t{std::nano::den} * now.tv_sec + now.tv_nsec;
}

struct TimerQuality {
  double granularity_us;
  double overhead_us;
};

TimerQuality measure_timer() {
  constexpr unsigned kLeastReadings = 1000;
  const gasnett_tick_t start = gasnett_ticks_now();
  gasnett_tick_t last = start;
  gasnett_tick_t least_step = GASNETT_TICK_MAX;
  uint64_t readings = 0;
  for (; readings < kLeastReadings || last == start; ++readings) {
    const gasnett_tick_t now = gasnett_ticks_now();
    if (now != last) least_step = std::min(least_step, now - last);
    last = now;
  }
  return {least_step / 1e3, (last - start) / 1e3 / readings};
}

const TimerQuality& timer_quality() {
  static const TimerQuality quality = measure_timer();
  return quality;
}

}  // namespace

gasnett_tick_t gasnett_ticks_now() { return nanoseconds_on(CLOCK_MONOTONIC); }
double gasnett_tick_granularityus() { return timer_quality().granularity_us; }
double gasnett_tick_overheadus() { return timer_quality().overhead_us; }
uint64_t gasnett_gettimeofday_us() { return nanoseconds_on(CLOCK_REALTIME) / 1000; }

int gasnett_nsleep(uint64_t nanoseconds) {
  const timespec delay = {static_cast<time_t>(nanoseconds / std::nano::den),
                          static_cast<long>(nanoseconds % std::nano::den)};
  return nanoseconds == 0 ? 0 : nanosleep(&delay, nullptr);
}
