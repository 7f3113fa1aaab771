#include "net/pmi/mpi.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <vector>

#include "net/pmi/text.h"

namespace nabe::net::pmi {
namespace {

// An interpreter loads its MPI privately, so the global scope is not enough.
std::vector<std::string> loaded_objects() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

bool mpi_has_started() {
  return std::ranges::any_of(loaded_objects(), [](const std::string& path) {
    if (!path.empty() && !has(path, "/libmpi")) return false;
    void* object = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!object) return false;
    int started = 0;
    if (void* ask = dlsym(object, "MPI_Initialized"))
      reinterpret_cast<int (*)(int*)>(ask)(&started);
    dlclose(object);
    return started != 0;
  });
}

int version_for_mpi() {
  if (const auto stated = to_number(variable("MPIR_CVAR_PMI_VERSION"))) return *stated == 2 ? 2 : 1;
  const auto is_pmi2 = [](const std::string& path) { return has(path, "libpmi2.so"); };
  return variable("I_MPI_PMI") == "pmi2" || is_pmi2(variable("I_MPI_PMI_LIBRARY")) ||
                 std::ranges::any_of(loaded_objects(), is_pmi2)
             ? 2
             : 1;
}

}  // namespace nabe::net::pmi
