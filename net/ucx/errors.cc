#include "net/ucx/errors.h"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "net/ucx/library.h"

namespace nabe::net::ucx {
namespace {

struct ThreadLog {
  bool own;
  char first_error[200];
};
thread_local constinit ThreadLog thread_log{};

ucs_log_func_rc_t keep_own(const char*, unsigned, const char*, ucs_log_level_t level,
                           const ucs_log_component_config_t*, const char* format,
                           va_list arguments) {
  if (!thread_log.own) return UCS_LOG_FUNC_RC_CONTINUE;
  if (level == UCS_LOG_LEVEL_ERROR && thread_log.first_error[0] == '\0') {
    std::vsnprintf(thread_log.first_error, sizeof thread_log.first_error, format, arguments);
  }
  const bool unasked = level == UCS_LOG_LEVEL_ERROR || level == UCS_LOG_LEVEL_WARN;
  return unasked && !std::getenv("UCX_LOG_LEVEL") ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

}  // namespace

// A plugin is never unloaded, so the handler may stay.
void capture_own_log() { ucs_log_push_handler(keep_own); }

OwnCalls::OwnCalls() {
  thread_log.own = true;
  thread_log.first_error[0] = '\0';
}

OwnCalls::~OwnCalls() { thread_log.own = false; }

std::string reason(ucs_status_t status) {
  std::string text = ucs_status_string(status);
  const std::string logged = thread_log.first_error;
  if (!logged.empty()) text += " (" + logged.substr(0, logged.find('\n')) + ")";
  thread_log.first_error[0] = '\0';
  return text;
}

void check(ucs_status_t status, const char* call) {
  if (status != UCS_OK) throw std::runtime_error(std::string(call) + ": " + reason(status));
}

}  // namespace nabe::net::ucx
