#include "core/launch/launchers/signs.h"

#include <algorithm>
#include <array>
#include <vector>

#include "net/pmi/channel.h"

namespace nabe {
namespace {

// With the launchers' marks, these tell one task from another.
constexpr std::array kJobNames = {"FLUX_JOB_ID", "PALS_APID", "PMI_ID", "SLURM_JOB_ID",
                                  "SLURM_STEP_ID"};

struct Start {
  const LauncherKind* kind = nullptr;
  const Ancestor* by = nullptr;  // null if out of sight
  bool is_daemon = false;        // `by` is known by name

  Environment daemon() const { return Environment(by ? std::string_view(by->environment) : ""); }
};

// What it runs is an allocation's script or shell, whatever variables came from the submitter.
bool runs_batch_script(const Ancestor& process) {
  if (process.program.starts_with("flux-broker")) return true;
  const auto is_step = [&](const char* kind) { return process.title.ends_with(kind); };
  return process.program.starts_with("slurmstepd") &&
         (is_step(".batch]") || is_step(".interactive]") || is_step(".extern]"));
}

// Whether `process` gave its child a value that it did not have itself.
bool has_set(const Ancestor& process, std::span<const std::string_view> names,
             const Environment& task) {
  const Environment own(process.environment);
  return !own.empty() && std::ranges::any_of(names, [&](std::string_view name) {
    return task.has(name) && task[name] != own[name];
  });
}

// A wrapper may copy a launcher's numbers into another's variables, but it makes no server.
bool serves(const Start& start, const Environment& task) {
  constexpr std::array<std::string_view, 1> kPmix = {"PMIX_NAMESPACE"};
  constexpr std::array<std::string_view, 2> kPmi = {"PMI_FD", "PMI_PORT"};
  const std::string_view channel = start.kind->channel(task, start.daemon());
  if (channel == kPmixChannel) return has_set(*start.by, kPmix, task);
  return (channel == net::pmi::kSocket || channel == net::pmi::kPort) &&
         has_set(*start.by, kPmi, task);
}

std::optional<Start> first_of_several(std::span<const Start> starts, const Environment& task) {
  for (const Start& start : starts) {
    if (start.kind->may_be_several(task, start.daemon())) return start;
  }
  return std::nullopt;
}

// Walks up the ancestors to the first that is a launcher: by its name, or by what it has set.
std::optional<Start> innermost(const Environment& task, std::span<const Ancestor> line) {
  std::vector<Start> starts;
  for (const LauncherKind& kind : launcher_kinds()) {
    if (kind.has_marked(task)) starts.push_back({&kind});
  }
  std::vector<Start> inner;  // those whose marks have been traced to an ancestor, in that order
  for (const Ancestor& process : line) {
    if (runs_batch_script(process)) return first_of_several(inner, task);
    for (const Start& start : starts) {
      if (!start.kind->has_daemon(process.program)) continue;
      inner.insert(inner.begin(), {start.kind, &process, true});
      return first_of_several(inner, task);
    }
    for (Start& start : starts) {
      if (start.by || !has_set(process, start.kind->marks, task)) continue;
      start.by = &process;
      inner.push_back(start);
      if (serves(start, task)) return first_of_several({&start, 1}, task);
    }
  }
  return first_of_several(starts, task);
}

std::vector<std::string> identity(const Environment& task) {
  std::vector<std::string> entries;
  const auto add = [&](std::string_view name) {
    if (task.has(name)) entries.push_back(" " + task.entry(name) + ";");
  };
  for (const LauncherKind& kind : launcher_kinds()) std::ranges::for_each(kind.marks, add);
  std::ranges::for_each(kJobNames, add);
  return entries;
}

// Whether a process that this one descends from has joined in its place.
bool is_taken(const Start& start, const LauncherSigns& signs, const Environment& task) {
  const std::string taken(task[net::pmi::kJoinedAs]);
  if (taken.empty()) return false;
  // Hydra names no job, so a task of an inner mpiexec may have just the outer task's variables.
  const pid_t takers_launcher = std::atoi(taken.c_str() + std::min(taken.find(' '), taken.size()));
  if (start.is_daemon && signs.channel == net::pmi::kSocket && takers_launcher != signs.pid) {
    return false;
  }
  return std::ranges::all_of(identity(task),
                             [&](const std::string& entry) { return taken.contains(entry); });
}

}  // namespace

bool has_launcher_marks(const Environment& task) {
  return std::ranges::any_of(launcher_kinds(),
                             [&](const LauncherKind& kind) { return kind.has_marked(task); });
}

std::optional<LauncherSigns> read_signs(const Environment& task, std::span<const Ancestor> line) {
  const std::optional<Start> start = innermost(task, line);
  if (!start) return std::nullopt;
  LauncherSigns signs = {start->kind, start->kind->evidence(task),
                         start->kind->channel(task, start->daemon()), 0, ""};
  if (start->by) {
    signs.pid = start->by->pid;
  } else {
    // A daemon that runs as root, or under hidepid, shows no environment.
    const auto hidden = std::ranges::find(line, "", &Ancestor::environment);
    if (hidden != line.end()) signs.pid = hidden->pid;
  }
  if (is_taken(*start, signs, task)) return std::nullopt;
  signs.place = std::string(signs.channel) + " " + std::to_string(signs.pid);
  for (const std::string& entry : identity(task)) signs.place += entry;
  return signs;
}

}  // namespace nabe
