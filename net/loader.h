// Finds and loads plugins, and checks their tables' version. A plugin is never unloaded, and
// loading one leaves the program's signal handlers, affinity and environment as they were.
#pragma once

#include <nabe/device_plugin.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace nabe::net {

// Names the paths that were tried, and the reason.
struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Table>
struct Plugin {
  const Table* table;
  std::string path;
};

// Where the library is installed: the folder of the object that holds this code, its ../lib, and
// that object's run path.
std::vector<std::string> own_folders();

// Each loads libnabe-NAME.so from the first folder that has it, or throws LoadError.
Plugin<nabe_net_plugin> load_network(const std::string& name,
                                     const std::vector<std::string>& folders);
Plugin<nabe_launcher_plugin> load_launcher(const std::string& name,
                                           const std::vector<std::string>& folders);
Plugin<nabe_device_plugin> load_device(const std::string& name,
                                       const std::vector<std::string>& folders);

// The table for device memory that a loaded network plugin may have beside its own; or null.
const nabe_net_device_plugin* device_table_of(const nabe_net_plugin* network);

}  // namespace nabe::net
