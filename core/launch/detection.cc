#include "core/launch/detection.h"

#include <array>
#include <cstdlib>

#include "core/config/quantity.h"
#include "core/job/process.h"
#include "net/loader.h"

namespace nabe {
namespace {

// How launchers say how many tasks they started. Slurm sets the step's count only under srun.
constexpr std::array kTaskCounts = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
// Tells the programs that a rank runs that the place which they inherit in the job is taken.
constexpr const char* kJoinedAs = "NABE_JOINED_AS";

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

std::string identity() { return variable("PMIX_NAMESPACE") + "/" + variable("PMIX_RANK"); }

}  // namespace

std::optional<LauncherSigns> detect_launcher() {
  std::string several;
  bool single = false;
  for (const char* name : kTaskCounts) {
    const std::optional<uint64_t> count = parse_count(variable(name));
    if (!count || single || !several.empty()) continue;
    single = *count == 1;
    if (!single) several = std::string(name) + "=" + variable(name);
  }
  const bool has_pmix = !variable("PMIX_RANK").empty();
  if (single || (several.empty() && !has_pmix) || variable(kJoinedAs) == identity())
    return std::nullopt;
  return LauncherSigns{several.empty() ? "PMIX_RANK is set" : several, has_pmix};
}

Launcher join_launcher(const LauncherSigns& signs, const std::vector<std::string>& folders) {
  nabe_plugin_error error = {"the launcher offers no PMIx; use mpirun, prterun or srun --mpi=pmix"};
  if (signs.has_pmix) {
    setenv(kJoinedAs, identity().c_str(), 1);
    Launcher launcher = {"pmix", net::load_launcher("pmix", folders).table};
    launcher.pid = find_launcher();
    if (launcher.table->join(&launcher.rank, &launcher.size, &error) == NABE_PLUGIN_OK)
      return launcher;
  }
  throw std::runtime_error(
      format_text("started as one of several tasks (%s), but cannot join them: %s",
                  signs.evidence.c_str(), error.text));
}

}  // namespace nabe
