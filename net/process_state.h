// Keeps a foreign library's start-up from changing the program's signal dispositions, CPU affinity
// and environment, without undoing what the program's other threads change meanwhile.
#pragma once

#include <link.h>
#include <sched.h>

#include <array>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace nabe::net {

// On destruction, all is as it was.
class SavedProcessState {
 public:
  // Runs `body` on a thread of its own, so that the affinity to put back is nobody else's.
  static void around(const std::function<void(SavedProcessState&)>& body);

  SavedProcessState(const SavedProcessState&) = delete;
  SavedProcessState& operator=(const SavedProcessState&) = delete;
  ~SavedProcessState();

  // A null value removes the variable.
  void set(const char* name, const char* value);
  // Leaves a value that the user chose.
  void suggest(const char* name, const char* value);
  // Handlers in objects that were loaded before the plugin are the program's, and stay. Until this
  // is called, the plugin is the object that this code is in.
  void set_plugin(const link_map* plugin) { plugin_ = plugin; }

 private:
  struct Variable {
    std::string name;
    std::optional<std::string> value;
  };

  SavedProcessState();
  bool is_programs(const struct sigaction& action) const;

  const link_map* plugin_;
  std::array<std::optional<struct sigaction>, NSIG> actions_;
  // One cpu_set_t holds 1,024 CPUs, and the kernel refuses a mask smaller than its own.
  std::array<cpu_set_t, 8> affinity_{};
  bool has_affinity_;
  std::vector<Variable> variables_;
};

}  // namespace nabe::net
