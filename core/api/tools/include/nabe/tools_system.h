// Facts about the host and the release, and control of this process: affinity, limits, signals.
// Every string that is returned stays valid until the process ends.
#ifndef NABE_TOOLS_SYSTEM_H_
#define NABE_TOOLS_SYSTEM_H_

#include <stddef.h>
#include <stdint.h>

#include "../gasnet_portable_platform.h"
#include "tools_annotations.h"
#include "tools_mode.h"

#define GASNETT_CONFIG_STRING \
  "NABE,THREADMODEL=" PLATFORM_STRINGIFY(GASNETT_THREAD_MODEL) ",PTR=64bit,nodebug"
#define GASNETT_SET_AFFINITY_SUPPORT 1

typedef void (*gasnett_sighandlerfn_t)(int);

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

// In lower case.
const char* gasnett_gethostname(void);
// An absolute path, or "" if the system does not tell.
const char* gasnett_exe_name(void);
// The host's processors that are online, whether or not this process may use them.
int gasnett_cpu_count(void);
uint64_t gasnett_getPhysMemSz(int _must_know);

uint64_t gasnett_release_version(void);
const char* gasnett_release_version_str(void);
// Always "": Nabe has one build, and it is the fast one.
const char* gasnett_performance_warning_str(void);

// Pins the calling thread to processor `_number`, modulo their count. Returns zero on success.
int gasnett_set_affinity(int _number);
void gasnett_sched_yield(void);

// Raise soft limits to the hard ones, and return zero on failure. Turning off the setting
// GASNET_MAXIMIZE_<_name> leaves that limit alone.
int gasnett_maximize_rlimit(int _resource, const char* _name);
int gasnett_maximize_rlimits(void);

// Returns the handler that it replaces.
gasnett_sighandlerfn_t gasnett_reghandler(int _signal, gasnett_sighandlerfn_t _handler);

void gasnett_flush_streams(void);
void gasnett_close_streams(void);

// Private, zeroed memory that starts on a multiple of GASNETT_PAGESIZE.
void* gasnett_mmap(size_t _size);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

#endif  // NABE_TOOLS_SYSTEM_H_
