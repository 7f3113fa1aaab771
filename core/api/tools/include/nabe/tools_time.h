// Timers and sleep.
// A tick is one nanosecond of CLOCK_MONOTONIC, so ticks need no calibration and never run backward.
#ifndef NABE_TOOLS_TIME_H_
#define NABE_TOOLS_TIME_H_

#include <stdint.h>

#include "tools_annotations.h"

typedef uint64_t gasnett_tick_t;
#define GASNETT_TICK_MIN ((gasnett_tick_t)0)
#define GASNETT_TICK_MAX (~(gasnett_tick_t)0)

#define gasnett_ticks_to_ns(ticks) ((uint64_t)(ticks))
#define gasnett_ticks_to_us(ticks) (gasnett_ticks_to_ns(ticks) / 1000)

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

gasnett_tick_t gasnett_ticks_now(void);
// The smallest step between two readings, and the cost of one, in microseconds. Measured once.
double gasnett_tick_granularityus(void);
double gasnett_tick_overheadus(void);
// Microseconds since the epoch.
uint64_t gasnett_gettimeofday_us(void);
// Returns zero after the whole delay, or -1 with EINTR in errno when a signal cuts it short.
int gasnett_nsleep(uint64_t _nanoseconds);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

#endif  // NABE_TOOLS_TIME_H_
