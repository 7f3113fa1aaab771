// What /proc tells of other processes. Where it is hidden, nothing is held against them.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

namespace nabe {

// A field of a process's or thread's status file, such as "PPid"; empty if there is none.
std::string status_field(const std::string& folder, const char* name);

// This thread's children.
std::set<pid_t> children();
bool has_ended(pid_t pid);
bool dumps_core(pid_t pid);

// The PMIx launcher or daemon that started this process, past any wrappers; zero if out of sight.
pid_t find_launcher();

}  // namespace nabe
