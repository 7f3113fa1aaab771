#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string>

#include "core/base/fail.h"
#include "core/base/machine.h"
#include "gasnet_config.h"
#include "nabe/tools_environment.h"
#include "nabe/tools_system.h"

const char* gasnett_gethostname() {
  static const std::string* const name = nabe::guarded(__func__, [] {
    auto* text = new std::string(nabe::host_name());  // outlives atexit handlers
    for (char& letter : *text) letter = std::tolower(static_cast<unsigned char>(letter));
    return text;
  });
  return name->c_str();
}

const char* gasnett_exe_name() {
  static const auto path = [] {
    std::array<char, PATH_MAX + 1> text{};
    if (readlink("/proc/self/exe", text.data(), text.size() - 1) < 0) text[0] = '\0';
    return text;
  }();
  return path.data();
}

int gasnett_cpu_count() {
  static const long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count < 0 ? 0 : count;
}

uint64_t gasnett_getPhysMemSz(int must_know) {
  const uint64_t bytes = nabe::physical_memory();
  if (bytes == 0 && must_know) nabe::fail(__func__, "the system does not tell its memory size");
  return bytes;
}

uint64_t gasnett_release_version() {
  return GASNET_RELEASE_VERSION_MAJOR * 1'000'000 + GASNET_RELEASE_VERSION_MINOR * 10'000 +
         GASNET_RELEASE_VERSION_PATCH;
}

const char* gasnett_release_version_str() {
  return PLATFORM_STRINGIFY(GASNET_RELEASE_VERSION_MAJOR) "."  //
      PLATFORM_STRINGIFY(GASNET_RELEASE_VERSION_MINOR) "."     //
      PLATFORM_STRINGIFY(GASNET_RELEASE_VERSION_PATCH);
}

const char* gasnett_performance_warning_str() { return ""; }

int gasnett_set_affinity(int number) {
  const int count = gasnett_cpu_count();
  if (count == 0 || number < 0) return -1;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(number % count, &only);
  return sched_setaffinity(0, sizeof only, &only);
}

void gasnett_sched_yield() { sched_yield(); }

int gasnett_maximize_rlimit(int resource, const char* name) {
  std::array<char, 128> setting;
  std::snprintf(setting.data(), setting.size(), "GASNET_MAXIMIZE_%s", name);
  if (!gasnett_getenv_yesno_withdefault(setting.data(), 1)) return 1;
  rlimit limit;
  if (getrlimit(resource, &limit) != 0) return 0;
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(resource, &limit) == 0;
}

int gasnett_maximize_rlimits() {
  int all = gasnett_maximize_rlimit(RLIMIT_CPU, "RLIMIT_CPU");
  all &= gasnett_maximize_rlimit(RLIMIT_DATA, "RLIMIT_DATA");
  all &= gasnett_maximize_rlimit(RLIMIT_RSS, "RLIMIT_RSS");
  all &= gasnett_maximize_rlimit(RLIMIT_STACK, "RLIMIT_STACK");
  all &= gasnett_maximize_rlimit(RLIMIT_AS, "RLIMIT_AS");
  return all;
}

gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler) {
  const gasnett_sighandlerfn_t previous = std::signal(number, handler);
  if (previous == SIG_ERR) nabe::fail(__func__, "signal %d cannot be given a handler", number);
  // GASNet promises such a client its SIGQUIT when the rank is asked to end, too.
  if (number == SIGQUIT && handler != SIG_DFL && handler != SIG_IGN) {
    for (const int request : {SIGINT, SIGTERM}) {
      struct sigaction action = {};
      sigaction(request, nullptr, &action);
      if (action.sa_handler == SIG_DFL) std::signal(request, [](int) { raise(SIGQUIT); });
    }
  }
  return previous;
}

void gasnett_flush_streams() {
  for (FILE* stream : {stdout, stderr}) std::fflush(stream);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) fsync(fd);
}

// Closes the descriptors and not the streams, so that a second call or a late printf is harmless.
void gasnett_close_streams() {
  gasnett_flush_streams();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
}

void* gasnett_mmap(size_t size) {
  // The kernel's pages may be smaller than GASNETT_PAGESIZE.
  const size_t slack = GASNETT_PAGESIZE - sysconf(_SC_PAGESIZE);
  void* start = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) nabe::fail(__func__, "%zu bytes: %s", size, std::strerror(errno));
  return static_cast<char*>(start) + -reinterpret_cast<uintptr_t>(start) % GASNETT_PAGESIZE;
}
