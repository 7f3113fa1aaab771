#include "net/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <sstream>
#include <string_view>

#include "net/process_state.h"

namespace nabe::net {
namespace {

std::string folder_of(link_map* object) {
  char path[PATH_MAX] = {};
  // The dynamic linker noted a library's folder at load time, before any chdir.
  if (object->l_name[0] != '\0') return dlinfo(object, RTLD_DI_ORIGIN, path) == 0 ? path : "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) <= 0) return "";
  const std::string program = path;
  return program.substr(0, std::max<size_t>(program.rfind('/'), 1));
}

// As in the dynamic linker, DT_RUNPATH hides DT_RPATH.
std::string run_path_of(const link_map* object) {
  ElfW(Addr) strings = 0;
  const ElfW(Dyn)* path = nullptr;
  for (const ElfW(Dyn)* entry = object->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RUNPATH || (entry->d_tag == DT_RPATH && !path)) path = entry;
  }
  if (!path || !strings) return "";
  // Where the dynamic section is read-only, its addresses are not relocated.
  if (strings < object->l_addr) strings += object->l_addr;
  return reinterpret_cast<const char*>(strings + path->d_un.d_val);
}

std::string with_origin(std::string folder, const std::string& origin) {
  for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
    for (size_t at = 0; (at = folder.find(token, at)) != std::string::npos; at += origin.size()) {
      if (origin.empty()) return "";
      folder.replace(at, token.size(), origin);
    }
  }
  return folder;
}

// Returns null, and says why not.
const void* table_in(const std::string& path, const char* symbol, std::string& why) {
  void* library = nullptr;
  SavedProcessState::around([&](SavedProcessState& state) {
    library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) why = dlerror();
    if (link_map* plugin = nullptr; library && dlinfo(library, RTLD_DI_LINKMAP, &plugin) == 0)
      state.set_plugin(plugin);
  });
  if (!library) {
    if (why.starts_with(path + ": ")) why.erase(0, path.size() + 2);
    return nullptr;
  }
  const void* table = dlsym(library, symbol);
  if (!table) {
    why = std::string("it does not export ") + symbol;
    return nullptr;
  }
  const uint32_t version = *static_cast<const uint32_t*>(table);
  if (version == NABE_PLUGIN_VERSION) return table;
  why = "its table is version " + std::to_string(version) + ", and this library needs version " +
        std::to_string(NABE_PLUGIN_VERSION);
  return nullptr;
}

template <class Table>
Plugin<Table> load(const std::string& name, const std::vector<std::string>& folders,
                   const char* symbol) {
  std::string message = "cannot load the plugin '" + name + "': ";
  if (name.empty() || name.find('/') != std::string::npos) {
    throw LoadError(message + "give the NAME of libnabe-NAME.so, not a path");
  }
  const std::string file = "/libnabe-" + name + ".so";
  std::string tried;
  for (const std::string& folder : folders) {
    if (folder.empty()) continue;
    const std::string path = folder + file;
    const bool present = access(path.c_str(), F_OK) == 0;
    std::string why;
    if (!present) {
      why = errno == ENOENT ? "missing" : std::strerror(errno);
    } else if (const void* table = table_in(path, symbol, why)) {
      return {static_cast<const Table*>(table), path};
    }
    tried.append(tried.empty() ? "" : "; ").append(path).append(": ").append(why);
    if (present) break;
  }
  throw LoadError(message + (tried.empty() ? "there is no folder to look in" : tried));
}

}  // namespace

std::vector<std::string> own_folders() {
  static const char anchor = 0;
  Dl_info symbol;
  link_map* object = nullptr;
  if (!dladdr1(&anchor, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP)) return {};

  std::vector<std::string> folders;
  const auto add = [&](const std::string& folder) {
    if (!folder.empty() && std::ranges::find(folders, folder) == folders.end()) {
      folders.push_back(folder);
    }
  };
  const std::string origin = folder_of(object);
  std::istringstream entries("$ORIGIN:$ORIGIN/../lib:" + run_path_of(object));
  for (std::string entry; std::getline(entries, entry, ':');) add(with_origin(entry, origin));
  return folders;
}

Plugin<nabe_net_plugin> load_network(const std::string& name,
                                     const std::vector<std::string>& folders) {
  return load<nabe_net_plugin>(name, folders, NABE_NET_SYMBOL);
}

Plugin<nabe_launcher_plugin> load_launcher(const std::string& name,
                                           const std::vector<std::string>& folders) {
  return load<nabe_launcher_plugin>(name, folders, NABE_LAUNCHER_SYMBOL);
}

Plugin<nabe_device_plugin> load_device(const std::string& name,
                                       const std::vector<std::string>& folders) {
  return load<nabe_device_plugin>(name, folders, NABE_DEVICE_SYMBOL);
}

const nabe_net_device_plugin* device_table_of(const nabe_net_plugin* network) {
  Dl_info plugin = {};
  if (!dladdr(network, &plugin)) return nullptr;
  std::string why_not;
  return static_cast<const nabe_net_device_plugin*>(
      table_in(plugin.dli_fname, NABE_NET_DEVICE_SYMBOL, why_not));
}

}  // namespace nabe::net

// libfabric and PMIx lose a few blocks for each endpoint, connection and job. A program built with
// AddressSanitizer would end with a failure for them, though it never asked for either library.
extern "C" [[gnu::weak]] NABE_PLUGIN_EXPORT const char* __lsan_default_suppressions() {
  return "leak:libfabric.so\nleak:libpmix.so\n";
}
