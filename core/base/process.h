// What /proc tells of other processes. Where it is hidden, nothing is held against them.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

namespace nabe {

// A field of a process's or thread's status file, such as "PPid"; empty if there is none.
std::string status_field(const std::string& folder, const char* name);

// This thread's children.
std::set<pid_t> children();
bool has_ended(pid_t pid);
bool dumps_core(pid_t pid);

struct Ancestor {
  pid_t pid = 0;
  std::string program;      // the name of its file
  std::string title;        // its first argument, which a daemon may have rewritten
  std::string environment;  // as it started: NAME=VALUE entries that each end in '\0'
};
// This process's parent first.
std::vector<Ancestor> ancestors();

}  // namespace nabe
