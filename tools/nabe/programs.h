// Finds other programs and asks them short questions, such as for their version. No shell is
// involved, and a program that does not answer within a few seconds is ended.
#pragma once

#include <optional>
#include <string>

#include "tools/nabe/commands.h"

namespace nabe::command {

Words path_folders();
bool is_program(const std::string& path);
// As a shell would find it.
std::optional<std::string> find_program(const std::string& name);

// Its standard output and error together; nothing unless it succeeded.
std::optional<std::string> output_of_command(const Words& words);
// Returns only if it fails, with errno set.
void replace_process(const Words& words);

}  // namespace nabe::command
