// Keeps a foreign library's start-up from changing the program: on destruction, signal
// dispositions, this thread's CPU affinity and the variables set through this object are as they
// were.
#pragma once

#include <sched.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace nabe::net {

class SavedProcessState {
 public:
  SavedProcessState();
  SavedProcessState(const SavedProcessState&) = delete;
  SavedProcessState& operator=(const SavedProcessState&) = delete;
  ~SavedProcessState();

  // A null value removes the variable.
  void set(const char* name, const char* value);
  // Leaves a value that the user chose.
  void suggest(const char* name, const char* value);

 private:
  struct Variable {
    std::string name;
    std::optional<std::string> value;
  };

  std::array<std::optional<struct sigaction>, NSIG> actions_;
  // One cpu_set_t holds 1,024 CPUs, and the kernel refuses a mask smaller than its own.
  std::array<cpu_set_t, 8> affinity_{};
  bool has_affinity_;
  std::vector<Variable> variables_;
};

}  // namespace nabe::net
