#include <strings.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/base/fail.h"
#include "core/base/settings.h"
#include "nabe/tools_environment.h"
#include "nabe/tools_errors.h"
#include "nabe/tools_system.h"

// Its address is null unless the client defines it.
#pragma weak gasnett_backtrace_user

namespace {

constexpr char kLocation[] = "%s() at %s:%d";

bool backtrace_type_lists(const char* name) {
  constexpr char kSeparators[] = ", ;|";
  const char* list = gasnett_getenv("GASNET_BACKTRACE_TYPE");
  while (list && *list) {
    const size_t length = std::strcspn(list, kSeparators);
    if (length == std::strlen(name) && strncasecmp(list, name, length) == 0) return true;
    list += length + std::strspn(list + length, kSeparators);
  }
  return false;
}

nabe::Settings settings() { return nabe::guarded(nullptr, nabe::read_settings); }

int print_backtrace_if_enabled(int fd) {
  return settings().backtrace.value_or(false) ? gasnett_print_backtrace(fd) : 1;
}

}  // namespace

int (*gasnett_print_backtrace_ifenabled)(int) = print_backtrace_if_enabled;

void nabe_tools_fail(const char* function, const char* file, int line, const char* format, ...) {
  // On the stack, because the error may be that memory has run out.
  std::array<char, 2048> message;
  va_list values;
  va_start(values, format);
  std::vsnprintf(message.data(), message.size(), format, values);
  va_end(values);
  std::array<char, 512> location;
  if (file) std::snprintf(location.data(), location.size(), kLocation, function, file, line);
  // nabe::fail() does what the original would.
  if (gasnett_print_backtrace_ifenabled &&
      gasnett_print_backtrace_ifenabled != print_backtrace_if_enabled) {
    gasnett_print_backtrace_ifenabled(STDERR_FILENO);
  }
  nabe::fail(file ? location.data() : function, "%s", message.data());
}

char* nabe_tools_location(const char* function, const char* file, int line) {
  char* text = nullptr;
  if (asprintf(&text, kLocation, function, file, line) < 0) {
    nabe::fail("gasnett_current_loc", "out of memory");
  }
  return text;
}

void gasnett_killmyprocess(int status) { _exit(status); }

void gasnett_backtrace_init(const char* /*program*/) {
  nabe::guarded(__func__, [] { nabe::report_crashes(settings()); });
}

int gasnett_print_backtrace(int fd) {
  const gasnett_backtrace_type_t* user = &gasnett_backtrace_user;
  const bool chosen = user && user->name && user->fnp && backtrace_type_lists(user->name);
  if (!chosen || user->fnp(fd) != 0) nabe::print_backtrace(fd);
  return 0;
}

void gasnett_freezeForDebuggerNow(volatile int* flag, const char* flag_name) {
  *flag = 1;
  std::fprintf(stderr, "nabe: process %d on %s is frozen: attach a debugger and set %s to 0\n",
               getpid(), gasnett_gethostname(), flag_name);
  while (*flag) usleep(100'000);
}

void gasnett_freezeForDebuggerErr() {
  if (settings().freeze_on_error) nabe::freeze_for_debugger();
}
