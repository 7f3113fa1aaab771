#include "net/process_state.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>

namespace nabe::net {
namespace {

void assign(const char* name, const char* value) {
  if (value) {
    setenv(name, value, 1);
  } else {
    unsetenv(name);
  }
}

// Null if the address is in none.
const link_map* object_at(const void* address) {
  Dl_info symbol;
  void* object = nullptr;
  dladdr1(address, &symbol, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

// As in a library's constructor. Another thread could then load nothing until this one returned.
bool called_by_dynamic_linker() {
  std::array<void*, 256> frames;
  const int count = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + count, [](const void* frame) {
    const link_map* object = object_at(frame);
    return object && object->l_addr == getauxval(AT_BASE);
  });
}

}  // namespace

void SavedProcessState::around(const std::function<void(SavedProcessState&)>& body) {
  std::async(called_by_dynamic_linker() ? std::launch::deferred : std::launch::async, [&] {
    SavedProcessState state;
    body(state);
  }).get();
}

bool SavedProcessState::is_programs(const struct sigaction& action) const {
  const link_map* owner = object_at(reinterpret_cast<const void*>(action.sa_handler));
  for (const link_map* object = plugin_->l_prev; object; object = object->l_prev) {
    if (object == owner) return true;
  }
  return false;
}

SavedProcessState::SavedProcessState()
    : plugin_(object_at(reinterpret_cast<const void*>(&assign))),
      has_affinity_(sched_getaffinity(0, sizeof affinity_, affinity_.data()) == 0) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0) actions_[number] = action;
  }
  // The psm libraries, which libfabric may link, install crash handlers and pin their caller.
  suggest("IPATH_NO_BACKTRACE", "1");
  suggest("IPATH_NO_CPUAFFINITY", "1");
  suggest("HFI_NO_CPUAFFINITY", "1");
  suggest("UCX_MEM_MMAP_HOOK_MODE", "reloc");  // the default rewrites the C library's mmap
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
    if ((now.sa_handler != saved->sa_handler || now.sa_flags != saved->sa_flags) &&
        !is_programs(now)) {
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
