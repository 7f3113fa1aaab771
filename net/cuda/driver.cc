#include "net/cuda/driver.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace nabe::net::cuda {
namespace {

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function) return;
  throw std::runtime_error(std::string("the CUDA driver lacks ") + name +
                           "; Nabe needs one for CUDA 11.4 or later");
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(std::string("there is no CUDA driver: ") + dlerror());
  Driver calls = {};
#define NABE_FIND(name, ...) find(library, #name, calls.name);
  NABE_EACH_CUDA_CALL(NABE_FIND)
#undef NABE_FIND
  return calls;
}

}  // namespace

const Driver& driver() {
  static const Driver loaded = load();
  return loaded;
}

void check(Result result, const char* what) {
  if (result == kSuccess) return;
  const char* text = nullptr;
  driver().cuGetErrorString(result, &text);
  throw std::runtime_error(std::string("CUDA cannot ") + what + ": " + (text ? text : "unknown") +
                           " (error " + std::to_string(result) + ")");
}

}  // namespace nabe::net::cuda
