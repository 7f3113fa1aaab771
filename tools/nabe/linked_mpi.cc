#include "tools/nabe/linked_mpi.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/quantity.h"
#include "tools/nabe/programs.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using Family = LinkedMpi::Family;

// How the names of MPI libraries start. MPICH's derivatives share its version, 12.
constexpr std::array<std::pair<std::string_view, Family>, 11> kLibraries = {{
    {"libmpi.so.40", Family::kOpenMpi},
    {"libmpi.so.20", Family::kOpenMpi},
    {"libmpi_ibm.so", Family::kOpenMpi},
    {"libmpi.so.12", Family::kMpich},
    {"libmpich.so", Family::kMpich},
    {"libmpi_cray", Family::kCray},
    {"libmpi_gnu", Family::kCray},
    {"libmpi_intel", Family::kCray},
    {"libmpi_nvidia", Family::kCray},
    {"libmpi.so", Family::kOther},
    {"libmpi_abi.so", Family::kOther},
}};

// The linker lists each library as "\tNAME => PATH (ADDRESS)".
std::optional<LinkedMpi> mpi_of(const std::string& program) {
  Dl_info linker;
  if (!dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &linker)) return std::nullopt;
  const std::string list = output_of_command({linker.dli_fname, "--list", program}).value_or("");
  for (const std::string& line : split(list, "\t\n")) {
    const std::string name = line.substr(0, line.find(" => "));
    const std::string found = line.substr(0, line.rfind(" (0x"));
    for (const auto& [start, family] : kLibraries) {
      if (!name.starts_with(start)) continue;
      return LinkedMpi{program, found.substr(std::min(name.size() + 4, found.size())), family};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<LinkedMpi> find_linked_mpi(const Words& command) {
  std::set<std::string> seen;
  for (const std::string& word : command) {
    const std::optional<std::string> program = find_program(word);
    if (!program || !seen.insert(*program).second) continue;
    if (auto mpi = mpi_of(program->starts_with('/') ? *program : "./" + *program)) {
      mpi->program = word;
      return mpi;
    }
  }
  return std::nullopt;
}

}  // namespace nabe::command
