#include "tools/nabe/site_launcher.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "tools/nabe/programs.h"

namespace nabe::command {
namespace {

namespace fs = std::filesystem;
using Kind = SiteLauncher::Kind;
using Family = LinkedMpi::Family;

// Intel's mpirun runs whichever Hydra is in PATH, so mpiexec comes first. The last three are how
// Debian and Intel keep one MPI's beside another's.
constexpr std::array kMpiLaunchers = {"mpiexec",        "mpirun",        "prterun",
                                      "mpirun.openmpi", "mpiexec.mpich", "mpiexec.hydra"};

// A part of the answer to --version.
constexpr std::array<std::pair<std::string_view, Kind>, 6> kSignatures = {{
    {"Open MPI", Kind::kOpenMpi},
    {"OpenRTE", Kind::kOpenMpi},
    {"PRRTE", Kind::kOpenMpi},
    {"Intel(R) MPI", Kind::kIntel},
    {"HYDRA", Kind::kHydra},
    {" revision ", Kind::kPals},
}};

std::optional<SiteLauncher> identify(const fs::path& path, const fs::path& real_path) {
  if (std::ranges::contains(real_path, "pals")) return SiteLauncher{Kind::kPals, path};
  const std::string version = output_of_command({path, "--version"}).value_or("");
  for (const auto& [signature, kind] : kSignatures) {
    if (!version.contains(signature)) continue;
    // Intel's mpirun is a script that adds an allocation's hosts to ours.
    const fs::path hydra = path.parent_path() / "mpiexec.hydra";
    return SiteLauncher{kind, kind == Kind::kIntel && is_program(hydra) ? hydra : path};
  }
  return std::nullopt;
}

bool suits(Kind kind, Family family) {
  switch (family) {
    case Family::kOpenMpi: return kind == Kind::kOpenMpi;
    case Family::kMpich: return kind != Kind::kOpenMpi;
    case Family::kCray: return kind == Kind::kPals;
    case Family::kOther: break;
  }
  return true;
}

// The library is in PREFIX/lib, or a folder or two below that.
Words folder_beside(const LinkedMpi& mpi) {
  std::error_code absent;
  fs::path folder = fs::weakly_canonical(mpi.library, absent).parent_path();
  for (int level = 0; level < 3; ++level) {
    folder = folder.parent_path();
    if (fs::is_directory(folder / "bin", absent)) return {folder / "bin"};
  }
  return {};
}

std::optional<SiteLauncher> mpi_launcher(const Words& folders, Family family, Words& passed_over) {
  std::set<fs::path> seen;
  for (const fs::path folder : folders) {
    for (const char* name : kMpiLaunchers) {
      std::error_code absent;
      const fs::path real_path = fs::canonical(folder / name, absent);
      if (!is_program(folder / name) || !seen.insert(real_path).second) continue;
      std::optional<SiteLauncher> launcher = identify(folder / name, real_path);
      if (launcher && suits(launcher->kind, family)) return launcher;
      passed_over.push_back(folder / name);
    }
  }
  return std::nullopt;
}

std::optional<SiteLauncher> by_name(Kind kind, const char* name) {
  const std::optional<std::string> path = find_program(name);
  return path ? std::optional<SiteLauncher>({kind, *path}) : std::nullopt;
}

}  // namespace

std::optional<SiteLauncher> choose_launcher(const std::optional<LinkedMpi>& mpi, bool may_hide_mpi,
                                            Words& passed_over) {
  if (std::getenv("FLUX_URI")) {
    if (auto flux = by_name(Kind::kFlux, "flux")) return flux;
  }
  std::optional<SiteLauncher> srun = by_name(Kind::kSlurm, "srun");
  if (srun && !mpi && !may_hide_mpi && std::getenv("SLURM_JOB_ID")) return srun;

  Words folders = mpi ? folder_beside(*mpi) : Words{};
  folders.append_range(path_folders());
  auto own = mpi_launcher(folders, mpi ? mpi->family : Family::kOther, passed_over);
  return own ? own : srun;
}

}  // namespace nabe::command
