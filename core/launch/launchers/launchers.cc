#include "core/launch/launchers/launchers.h"

#include <algorithm>
#include <ranges>

#include "core/base/quantity.h"
#include "net/pmi/channel.h"

namespace nabe {
namespace {

namespace pmi = net::pmi;

// Slurm numbers its batch, interactive and extern steps from here up.
constexpr uint64_t kFirstSpecialStep = 0xfffffff0;

bool is_inherited(std::string_view name, const Environment& task, const Environment& daemon) {
  return task.has(name) && task[name] == daemon[name];
}

// A batch script has SLURM_PROCID=0 and SLURM_NTASKS, but no step of its own.
bool is_slurm_task(const Environment& task) {
  const std::optional<uint64_t> step = parse_count(task["SLURM_STEP_ID"]);
  if (step >= kFirstSpecialStep) return false;
  return task.has("SLURM_STEP_NUM_TASKS") || parse_count(task["SLURM_PROCID"]) > 0U ||
         (step && parse_count(task["SLURM_NTASKS"]) > 1U);
}

// Slurm ends the names of a step's PMIx and PMI jobs with the step's number. A step that was
// started from another inherits the outer one's names unless it has the same plugin.
bool names_this_step(std::string_view name, const Environment& task) {
  return !name.empty() &&
         (!task.has("SLURM_STEP_ID") || name.ends_with("." + std::string(task["SLURM_STEP_ID"])));
}

bool pmix_is_slurms(const Environment& task) {
  return is_slurm_task(task) && task["PMIX_NAMESPACE"].starts_with("slurm.pmix.");
}

bool pmi_is_slurms(const Environment& task) {
  return is_slurm_task(task) && task.has("PMI_JOBID") &&
         task["PMI_SIZE"] == task["SLURM_STEP_NUM_TASKS"];
}

// Intel's library sets Hydra's mark by itself.
bool is_intel_mpi_under_slurm(const Environment& task) {
  return pmi_is_slurms(task) && !task.has("HYDI_CONTROL_FD") && !task.has("I_MPI_HYDRA_UUID");
}

std::string_view no_channel(const Environment& /*task*/, const Environment& /*daemon*/) {
  return "";
}

std::string_view pmix_channel(const Environment& task, const Environment& /*daemon*/) {
  return task.has("PMIX_RANK") ? kPmixChannel : "";
}

std::string_view wire_channel(const Environment& task, const Environment& daemon) {
  const bool port_is_newer = !daemon.empty() && !is_inherited("PMI_PORT", task, daemon);
  if (task.has("PMI_PORT") && (port_is_newer || !task.has("PMI_FD"))) return pmi::kPort;
  return task.has("PMI_FD") ? pmi::kSocket : "";
}

std::string_view cray_channel(const Environment& task, const Environment& /*daemon*/) {
  const bool offers_pmix = task.has("PMIX_RANK") && task["PMIX_RANK"] == task["PALS_RANKID"];
  return offers_pmix ? kPmixChannel : pmi::kCrayLibrary;
}

std::string_view flux_channel(const Environment& task, const Environment& daemon) {
  if (task.has("PMI_FD")) return pmi::kSocket;
  return task.has("PALS_RANKID") ? cray_channel(task, daemon) : pmix_channel(task, daemon);
}

std::string_view slurm_channel(const Environment& task, const Environment& /*daemon*/) {
  if (pmix_is_slurms(task) && names_this_step(task["PMIX_NAMESPACE"], task)) return kPmixChannel;
  if (task.has("PMI_FD") && names_this_step(task["PMI_JOBID"], task)) return pmi::kSlurmSocket;
  return task.has("PALS_RANKID") ? pmi::kCrayLibrary : pmi::kSlurmLibrary;
}

constexpr const char* kAnyLauncher = "start it with mpirun, mpiexec or srun --mpi=pmix";
constexpr const char* kKeepPmix = "let the launcher's PMIX_ variables and socket reach the program";
constexpr const char* kKeepPmi = "let the launcher's PMI_ variables and socket reach the program";

}  // namespace

std::string_view Environment::operator[](std::string_view name) const {
  if (name.empty()) return "";
  for (const auto range : std::views::split(entries_, '\0')) {
    const std::string_view text(range.begin(), range.end());
    if (text.starts_with(name) && text.substr(name.size()).starts_with('=')) {
      return text.substr(name.size() + 1);
    }
  }
  return "";
}

std::string Environment::entry(std::string_view name) const {
  return std::string(name).append("=").append((*this)[name]);
}

// Distributions add to the names, as in slurmstepd-wlm.
bool LauncherKind::has_daemon(std::string_view program) const {
  return std::ranges::any_of(daemons, [&](auto daemon) { return program.starts_with(daemon); });
}

bool LauncherKind::has_marked(const Environment& task) const {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return task.has(mark); }) &&
         !(is_excluded && is_excluded(task));
}

bool LauncherKind::may_be_several(const Environment& task, const Environment& daemon) const {
  return parse_count(task[size]) != 1U || is_inherited(size, task, daemon) ||
         (parse_count(task[rank]) > 0U && !is_inherited(rank, task, daemon));
}

std::string LauncherKind::evidence(const Environment& task) const {
  std::string text = task.has(size) ? task.entry(size) : "";
  for (const std::string_view mark : marks) {
    if (mark != size && task.has(mark))
      text.append(text.empty() ? "" : ", ").append(task.entry(mark));
  }
  return text;
}

std::span<const LauncherKind> launcher_kinds() {
  static const std::vector<LauncherKind> kinds = {
      {"Open MPI",
       {"orterun", "orted", "prte"},
       {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
       "OMPI_COMM_WORLD_RANK",
       "OMPI_COMM_WORLD_SIZE",
       pmix_channel,
       kKeepPmix},
      {"Hydra, the mpiexec of MPICH, Intel MPI and MVAPICH",
       {"hydra_pmi_proxy", "pmi_proxy"},
       {"MPI_LOCALNRANKS"},
       "PMI_RANK",
       "PMI_SIZE",
       wire_channel,
       kKeepPmi,
       is_intel_mpi_under_slurm},
      {"MVAPICH's mpirun_rsh",
       {"mpispawn"},
       {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
       "MV2_COMM_WORLD_RANK",
       "MV2_COMM_WORLD_SIZE",
       wire_channel,
       "start it with MVAPICH's mpiexec"},
      {"Flux",
       {"flux-shell"},
       {"FLUX_TASK_RANK"},
       "FLUX_TASK_RANK",
       "FLUX_JOB_SIZE",
       flux_channel,
       "use flux run -o pmi=simple"},
      {"jsrun",
       {"jsmd"},
       {"JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK"},
       "JSM_NAMESPACE_RANK",
       "JSM_NAMESPACE_SIZE",
       pmix_channel,
       kKeepPmix},
      {"Cray PALS",
       {"palsd"},
       {"PALS_RANKID"},
       "PALS_RANKID",
       "PMI_SIZE",
       cray_channel,
       "load the module cray-pmi, or use mpiexec --pmi=pmix"},
      {"Cray ALPS",
       {"apinit"},
       {"ALPS_APP_PE"},
       "ALPS_APP_PE",
       "PMI_SIZE",
       cray_channel,
       "load the module pmi"},
      {"a PMIx launcher",
       {"prte"},
       {"PMIX_RANK", "PMIX_NAMESPACE"},
       "PMIX_RANK",
       "",
       pmix_channel,
       kAnyLauncher,
       pmix_is_slurms},
      {"a PMI launcher",
       {"mpiexec.gforker"},
       {"PMI_SIZE", "PMI_RANK", "PMI_FD", "PMI_PORT"},
       "PMI_RANK",
       "PMI_SIZE",
       wire_channel,
       kAnyLauncher,
       pmi_is_slurms},
      {"IBM's poe", {}, {"MP_CHILD"}, "MP_CHILD", "MP_PROCS", no_channel, kAnyLauncher},
      {"Platform MPI", {}, {"MPI_RANKID"}, "MPI_RANKID", "MPI_NRANKS", no_channel, kAnyLauncher},
      {"torchrun", {}, {"TORCHELASTIC_RUN_ID"}, "RANK", "WORLD_SIZE", no_channel, kAnyLauncher},
      {"Slurm",
       {"slurmstepd"},
       {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
       "SLURM_PROCID",
       "SLURM_STEP_NUM_TASKS",
       slurm_channel,
       "use srun --mpi=pmi2 or srun --mpi=pmix",
       [](const Environment& task) { return !is_slurm_task(task); }},
  };
  return kinds;
}

}  // namespace nabe
