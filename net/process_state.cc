#include "net/process_state.h"

#include <cstdlib>
#include <cstring>

namespace nabe::net {
namespace {

void assign(const char* name, const char* value) {
  if (value) {
    setenv(name, value, 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

SavedProcessState::SavedProcessState()
    : has_affinity_(sched_getaffinity(0, sizeof affinity_, affinity_.data()) == 0) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0) actions_[number] = action;
  }
  // The psm libraries, which libfabric may link, install crash handlers and pin their caller.
  suggest("IPATH_NO_BACKTRACE", "1");
  suggest("IPATH_NO_CPUAFFINITY", "1");
  suggest("HFI_NO_CPUAFFINITY", "1");
}

SavedProcessState::~SavedProcessState() {
  for (auto saved = variables_.rbegin(); saved != variables_.rend(); ++saved) {
    const std::optional<std::string>& value = saved->value;
    assign(saved->name.c_str(), value ? value->c_str() : nullptr);
  }
  // Only what changed is written: setting a signal to "ignored" again would discard a pending one.
  for (int number = 1; number < NSIG; ++number) {
    const auto& saved = actions_[number];
    struct sigaction now{};
    if (!saved || sigaction(number, nullptr, &now) != 0) continue;
    if (now.sa_handler != saved->sa_handler || now.sa_flags != saved->sa_flags) {
      sigaction(number, &*saved, nullptr);
    }
  }
  decltype(affinity_) now{};
  if (has_affinity_ && sched_getaffinity(0, sizeof now, now.data()) == 0 &&
      std::memcmp(now.data(), affinity_.data(), sizeof now) != 0) {
    sched_setaffinity(0, sizeof affinity_, affinity_.data());
  }
}

void SavedProcessState::set(const char* name, const char* value) {
  Variable& saved = variables_.emplace_back(Variable{name, std::nullopt});
  if (const char* old = std::getenv(name)) saved.value = old;
  assign(name, value);
}

void SavedProcessState::suggest(const char* name, const char* value) {
  if (!std::getenv(name)) set(name, value);
}

}  // namespace nabe::net
