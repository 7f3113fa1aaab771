#include "net/ucx/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include "net/ucx/errors.h"

namespace nabe::net::ucx {
namespace {

// UCX's registration caches learn of freed memory by hooking mmap, munmap and brk, so they are off
// unless the user turns them on.
void spare_memory_functions(SavedProcessState& state) {
  if (std::getenv("UCX_RCACHE_ENABLE")) return;
  state.set("UCX_RCACHE_ENABLE", "n");
  // Older versions have a cache in each memory domain too.
  state.suggest("UCX_IB_REG_METHODS", "direct");
  state.suggest("UCX_KNEM_RCACHE", "n");
  state.suggest("UCX_GDR_COPY_RCACHE", "n");
  // In this mode nothing is hooked until a cache is made, so an MPI that starts later can have one.
  state.suggest("UCX_MEM_MMAP_HOOK_MODE", "reloc");
}

// If the program has loaded UCX already, this shares it and changes nothing.
void load(SavedProcessState& state) {
  state.suggest("UCX_ERROR_SIGNALS", "");
  state.suggest("UCX_HANDLE_ERRORS", "none");
  state.suggest("UCX_DEBUG_SIGNO", "0");
  void* library = dlopen("libucp.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) throw std::runtime_error(dlerror());
  const auto find = [&]<class Function>(Function*& pointer, const char* name) {
    pointer = reinterpret_cast<Function*>(dlsym(library, name));
    if (!pointer) throw std::runtime_error(std::string("this UCX is too old: it lacks ") + name);
  };
#define NABE_UCX_FIND(name) find(name, #name);
  NABE_UCX_FUNCTIONS(NABE_UCX_FIND)
#undef NABE_UCX_FIND
  unsigned major = 0, minor = 0, release = 0;
  ucp_get_version(&major, &minor, &release);
  if (major == 1 && minor < 13) {
    throw std::runtime_error("UCX 1." + std::to_string(minor) + " is older than 1.13");
  }
  capture_own_log();
}

}  // namespace

void load_library(SavedProcessState& state) {
  spare_memory_functions(state);
  static std::mutex mutex;
  static bool loaded = false;
  const std::lock_guard lock(mutex);
  if (!loaded) load(state);
  loaded = true;
}

}  // namespace nabe::net::ucx
