// The job's environment, which is rank 0's at start-up. Launchers pass variables on unevenly, and
// a program's ranks must agree on its own settings. The process's environment is never changed.
#pragma once

#include <string>
#include <string_view>

namespace nabe {

// This process's, as NAME=VALUE, each followed by a null.
std::string pack_environment();
void adopt_environment(std::string_view packed);
void forget_environment();

// The job's value, unless the program has changed the variable since; null if there is none.
char* job_variable(const char* name);

}  // namespace nabe
