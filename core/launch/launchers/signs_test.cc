#include "core/launch/launchers/signs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace nabe {
namespace {

using Line = std::vector<Ancestor>;

// Blank-separated entries. As with getenv, the first of a name counts, so inner ones go first.
std::string entries(std::string text) {
  std::ranges::replace(text, ' ', '\0');
  return text + '\0';
}

Ancestor process(pid_t pid, const char* program, const std::string& environment) {
  return {pid, program, program, entries("HOME=/ " + environment)};
}

Ancestor slurmstepd(const std::string& step) {
  return {9, "slurmstepd-wlm", "slurmstepd: [7." + step + "]", ""};
}

// "LAUNCHER: CHANNEL", or "alone".
std::string outcome(const std::string& task, const Line& line = {}, const std::string& taken = "") {
  const std::string text = entries(task) + "NABE_JOINED_AS=" + taken;
  const std::optional<LauncherSigns> signs = read_signs(Environment(text), line);
  if (!signs) return "alone";
  const std::string name = signs->kind->name;
  return name.substr(0, name.find(',')) + ": " + std::string(signs->channel);
}

LauncherSigns signs_of(const std::string& task, const Line& line = {}) {
  return read_signs(Environment(entries(task)), line).value_or(LauncherSigns{});
}

const std::string kOpenMpi =
    "OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=0 PMIX_RANK=0 PMIX_NAMESPACE=41 ";
const std::string kPrrte = "PMIX_RANK=0 PMIX_NAMESPACE=prterun@1 ";
const std::string kHydra = "HYDI_CONTROL_FD=5 MPI_LOCALNRANKS=2 PMI_SIZE=2 PMI_RANK=0 PMI_FD=6 ";
const std::string kFlux = "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2 PMI_SIZE=2 PMI_RANK=0 PMI_FD=18 ";
const std::string kBatch = "SLURM_JOB_ID=7 SLURM_NTASKS=8 SLURM_PROCID=0 ";

std::string step(int number, int tasks, const std::string& mpi = "none") {
  const std::string id = std::to_string(number), size = std::to_string(tasks);
  std::string text = "SLURM_STEP_ID=" + id + " SLURM_STEP_NUM_TASKS=" + size + " ";
  if (mpi == "pmix") text += "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7." + id + " ";
  if (mpi == "pmi2") text += "PMI_RANK=0 PMI_FD=11 PMI_SIZE=" + size + " PMI_JOBID=7." + id + " ";
  return text + kBatch;
}

TEST(Signs, EachLauncherIsJoinedThroughItsOwnChannel) {
  EXPECT_EQ(outcome(kOpenMpi), "Open MPI: pmix");
  EXPECT_EQ(outcome(kPrrte), "a PMIx launcher: pmix");
  EXPECT_EQ(outcome(kHydra), "Hydra: socket");
  EXPECT_EQ(outcome("MPI_LOCALNRANKS=1 PMI_PORT=a:1 PMI_ID=0"), "Hydra: port");
  EXPECT_EQ(outcome("MV2_COMM_WORLD_SIZE=2 PMI_PORT=a:1"), "MVAPICH's mpirun_rsh: port");
  EXPECT_EQ(outcome(kFlux), "Flux: socket");
  EXPECT_EQ(outcome("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2 " + kPrrte), "Flux: pmix");
  EXPECT_EQ(outcome("JSM_NAMESPACE_SIZE=2 " + kPrrte), "jsrun: pmix");
  EXPECT_EQ(outcome("PALS_RANKID=0"), "Cray PALS: cray-library");
  EXPECT_EQ(outcome("PALS_RANKID=0 " + kPrrte), "Cray PALS: pmix");
  EXPECT_EQ(outcome("ALPS_APP_PE=0"), "Cray ALPS: cray-library");
  EXPECT_EQ(outcome(step(0, 2)), "Slurm: slurm-library");
  EXPECT_EQ(outcome(step(0, 2, "pmi2")), "Slurm: slurm-socket");
  EXPECT_EQ(outcome("MPI_LOCALNRANKS=1 " + step(0, 2, "pmi2")), "Slurm: slurm-socket");
  EXPECT_EQ(outcome(step(0, 2, "pmix")), "Slurm: pmix");
  EXPECT_EQ(outcome("PALS_RANKID=0 " + step(0, 2), {slurmstepd("0")}), "Slurm: cray-library");
}

TEST(Signs, ATaskThatCannotJoinIsStillOneOfSeveral) {
  EXPECT_EQ(outcome("OMPI_COMM_WORLD_SIZE=2"), "Open MPI: ");
  EXPECT_EQ(outcome("PMI_RANK=3"), "a PMI launcher: ");
  EXPECT_EQ(outcome("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2"), "Flux: ");
  EXPECT_EQ(outcome("MP_CHILD=0 MP_PROCS=2"), "IBM's poe: ");
  EXPECT_EQ(outcome("TORCHELASTIC_RUN_ID=none RANK=0 WORLD_SIZE=2"), "torchrun: ");
  EXPECT_EQ(outcome("SLURM_PROCID=1 " + kBatch), "Slurm: slurm-library");
  EXPECT_EQ(outcome("PMI_SIZE=1,000"), "a PMI launcher: ");
  EXPECT_EQ(signs_of("PMI_RANK=3 PMI_SIZE=4").evidence, "PMI_SIZE=4, PMI_RANK=3");
}

TEST(Signs, TheOnlyTaskIsAlone) {
  for (const std::string& task :
       {std::string("HOME=/ PMI_SIZE= RANK=1 WORLD_SIZE=2"), "OMPI_COMM_WORLD_SIZE=1 " + kOpenMpi,
        "PMI_SIZE=1 " + kHydra, step(0, 1), step(0, 1, "pmi2"), step(0, 1, "pmix")}) {
    const Line line = {process(5, "bash", task), process(4, "launcher", "")};
    EXPECT_EQ(outcome(task, line), "alone") << task;
  }
  EXPECT_EQ(outcome(step(0, 1, "pmix")), "alone");
}

TEST(Signs, AnAllocationsScriptOrShellIsNoTask) {
  EXPECT_EQ(outcome(kBatch), "alone");
  EXPECT_EQ(outcome("SLURM_JOB_ID=7 SLURM_NTASKS=8"), "alone");
  EXPECT_EQ(outcome("SLURM_STEP_ID=4294967290 " + step(0, 2)), "alone");
  EXPECT_EQ(outcome("FLUX_URI=local:///a FLUX_JOB_SIZE=2"), "alone");
  // A batch job takes its submitter's variables along.
  const std::string submitted = kHydra + step(0, 2);
  EXPECT_EQ(outcome(submitted, {process(10, "bash", submitted), slurmstepd("batch")}), "alone");
  EXPECT_EQ(outcome(step(0, 2), {process(10, "flux-broker", step(0, 2)), slurmstepd("0")}),
            "alone");
}

TEST(Signs, AnOuterTaskDoesNotHideAnInnerLauncher) {
  for (const int tasks : {1, 2, 3}) {
    for (const char* mpi : {"none", "pmi2", "pmix"}) {
      const std::string outer = step(0, tasks, mpi);
      SCOPED_TRACE(outer);
      const auto expect = [&](const std::string& inner, const char* daemon, const char* wanted) {
        EXPECT_EQ(outcome(inner + outer), wanted);
        for (const char* name : {daemon, "renamed"}) {
          const Line line = {process(10, name, outer), slurmstepd("0")};
          EXPECT_EQ(outcome(inner + outer, line), wanted) << name;
          EXPECT_EQ(signs_of(inner + outer, line).pid, 10) << name;
        }
      };
      expect(kOpenMpi, "orterun", "Open MPI: pmix");
      expect(kPrrte, "prte", "a PMIx launcher: pmix");
      expect(kHydra, "hydra_pmi_proxy", "Hydra: socket");
      expect(kFlux, "flux-shell", "Flux: socket");
    }
  }
  const std::string one = "OMPI_COMM_WORLD_SIZE=1 " + kOpenMpi;
  EXPECT_EQ(outcome(kPrrte + one, {process(10, "prte", one)}), "Open MPI: pmix");
  EXPECT_EQ(outcome(kPrrte + one), "a PMIx launcher: pmix");
  EXPECT_EQ(outcome("PALS_RANKID=0 " + kBatch, {process(10, "other", kBatch), slurmstepd("batch")}),
            "Cray PALS: cray-library");
}

TEST(Signs, TheInnermostOfTwoLaunchersWins) {
  EXPECT_EQ(outcome(kHydra + kOpenMpi, {process(5, "hydra_pmi_proxy", kOpenMpi)}), "Hydra: socket");
  EXPECT_EQ(outcome(kOpenMpi + kHydra, {process(5, "orterun", kHydra)}), "Open MPI: pmix");
  EXPECT_EQ(outcome(step(1, 2) + kOpenMpi, {slurmstepd("1")}), "Slurm: slurm-library");
  EXPECT_EQ(outcome(step(1, 2, "pmi2") + step(0, 1, "pmix")), "Slurm: slurm-socket");
  EXPECT_EQ(outcome(step(1, 2) + step(0, 2, "pmi2")), "Slurm: slurm-library");
  EXPECT_EQ(outcome("PMI_PORT=a:1 " + kHydra, {process(5, "hydra_pmi_proxy", kHydra)}),
            "Hydra: port");
  EXPECT_EQ(outcome("PMI_SIZE=1 " + kHydra + step(0, 2),
                    {process(10, "hydra_pmi_proxy", step(0, 2)), slurmstepd("0")}),
            "alone");
}

TEST(Signs, AWrapperIsNoLauncher) {
  const Line line = {process(6, "bash", kOpenMpi), process(5, "orterun", "")};
  const std::string task = "PMI_RANK=0 PMI_SIZE=2 " + step(0, 2) + kOpenMpi;
  EXPECT_EQ(outcome(task, line), "Open MPI: pmix");
  EXPECT_EQ(signs_of(task, line).pid, 5);
  EXPECT_EQ(signs_of(kHydra, {process(6, "bash", kHydra), {5, "", "", ""}}).pid, 5);
  EXPECT_EQ(signs_of(kHydra, {process(1, "bash", kHydra)}).pid, 0);
}

TEST(Signs, AProgramThatARankStartsIsAlone) {
  for (const std::string& task : {kOpenMpi, kHydra, kFlux, step(0, 2), step(0, 2, "pmi2")}) {
    EXPECT_EQ(outcome(task, {}, signs_of(task).place), "alone") << task;
  }
  const Ancestor proxy = process(5, "hydra_pmi_proxy", "");
  const std::string place = signs_of(kHydra, {proxy}).place;
  EXPECT_EQ(outcome(kHydra, {process(6, "rank", kHydra), proxy}, place), "alone");
  EXPECT_EQ(outcome(kHydra, {process(1, "init", "")}, place), "alone");
  EXPECT_EQ(outcome(step(0, 2), {}, signs_of(step(0, 2, "pmi2")).place), "alone");
}

TEST(Signs, ALauncherThatARankStartsMakesANewJob) {
  const std::string place = signs_of(kHydra, {process(5, "hydra_pmi_proxy", "")}).place;
  EXPECT_EQ(outcome(kHydra, {process(8, "hydra_pmi_proxy", kHydra)}, place), "Hydra: socket");
  EXPECT_EQ(outcome(kOpenMpi + kHydra, {}, place), "Open MPI: pmix");
  EXPECT_EQ(outcome(step(1, 2), {slurmstepd("1")}, signs_of(step(0, 2)).place),
            "Slurm: slurm-library");
}

}  // namespace
}  // namespace nabe
