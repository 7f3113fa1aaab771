// Where this program is installed. Nothing is compiled in, so a prefix may be moved.
#pragma once

#include <filesystem>
#include <string>

namespace nabe::command {

inline std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

inline std::string library_folder() { return own_path().parent_path().parent_path() / "lib"; }

}  // namespace nabe::command
