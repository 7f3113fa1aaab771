// The launchers that Nabe knows, and the variables that each gives its tasks. Each question here is
// about one launcher by itself; signs.h decides among those that are nested.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nabe {

// A view of NAME=VALUE entries that each end in '\0'. An empty value counts as none.
class Environment {
 public:
  explicit Environment(std::string_view entries) : entries_(entries) {}

  std::string_view operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].empty(); }
  // Also true of a process whose environment cannot be read.
  bool empty() const { return entries_.empty(); }
  // "NAME=VALUE".
  std::string entry(std::string_view name) const;

 private:
  std::string_view entries_;
};

// The channel of PMIx. The others are in net/pmi/channel.h.
inline constexpr std::string_view kPmixChannel = "pmix";

struct LauncherKind {
  const char* name;
  std::vector<std::string_view> daemons;  // the programs that start its tasks
  std::vector<std::string_view> marks;    // a task has at least one
  std::string_view rank;
  std::string_view size;
  // How to join it; empty if there is no way. `daemon` is the starting daemon's own environment.
  std::string_view (*channel)(const Environment& task, const Environment& daemon);
  const char* remedy;
  // Whether marks that are present are not, after all, a task's. May be null.
  bool (*is_excluded)(const Environment& task) = nullptr;

  bool has_daemon(std::string_view program) const;
  bool has_marked(const Environment& task) const;
  // False only if the launcher says that there is one task.
  bool may_be_several(const Environment& task, const Environment& daemon) const;
  // The marks and the size, with their values.
  std::string evidence(const Environment& task) const;
};

// Those that usually run inside others come first.
std::span<const LauncherKind> launcher_kinds();

}  // namespace nabe
