// Every report as JSON, ending in a newline. The library is slow to compile, so only json.cc
// includes it. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <string>
#include <vector>

namespace nabe::command {

struct JobStatus;

std::string to_json(const std::vector<JobStatus>& jobs, bool one_line);

}  // namespace nabe::command
