// Fatal errors, backtraces and waiting for a debugger.
// A client's fatal error takes the same path as the library's: it is reported, and the job ends.
#ifndef NABE_TOOLS_ERRORS_H_
#define NABE_TOOLS_ERRORS_H_

#include <stddef.h>

#include "tools_annotations.h"

// A way to write a backtrace. `fnp` returns zero if it wrote one.
typedef struct {
  const char* name;
  int (*fnp)(int _fd);
  int threadsupport;
} gasnett_backtrace_type_t;

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

// With a null `_file`, the report gives no location.
GASNETT_NORETURN __attribute__((__format__(__printf__, 4, 5))) void nabe_tools_fail(
    const char* _function, const char* _file, int _line, const char* _format, ...);
// Returns text from malloc.
char* nabe_tools_location(const char* _function, const char* _file, int _line);

// Ends this process at once, without its atexit handlers.
GASNETT_NORETURN void gasnett_killmyprocess(int _status);

// A client may define this. It is used when GASNET_BACKTRACE_TYPE lists its name.
extern gasnett_backtrace_type_t gasnett_backtrace_user;
// Makes GASNET_BACKTRACE and GASNET_FREEZE_ON_ERROR apply to fatal errors outside a job.
void gasnett_backtrace_init(const char* _program);
// Returns zero once it has written a backtrace.
int gasnett_print_backtrace(int _fd);
// Starts as a function that prints a backtrace if GASNET_BACKTRACE is on. If a client replaces it,
// gasnett_fatalerror calls the replacement.
extern int (*gasnett_print_backtrace_ifenabled)(int _fd);

// Waits until a debugger clears `*_flag`, which it knows as `_flag_name`.
void gasnett_freezeForDebuggerNow(volatile int* _flag, const char* _flag_name);
// Waits for a debugger if GASNET_FREEZE_ON_ERROR is on.
void gasnett_freezeForDebuggerErr(void);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

#define gasnett_current_loc nabe_tools_location(GASNETT_CURRENT_FUNCTION, __FILE__, __LINE__)
#define gasnett_fatalerror(...) \
  nabe_tools_fail(GASNETT_CURRENT_FUNCTION, __FILE__, __LINE__, __VA_ARGS__)
#define gasnett_fatalerror_nopos(...) nabe_tools_fail("fatal error", NULL, 0, __VA_ARGS__)

#endif  // NABE_TOOLS_ERRORS_H_
