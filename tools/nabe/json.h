// Every report as JSON, ending in a newline. The library is slow to compile, so only json.cc
// includes it. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <string>
#include <vector>

namespace nabe::command {

struct BenchReport;
struct Finding;
struct JobInfo;
struct JobStatus;
struct Series;

std::string to_json(const std::vector<JobStatus>& jobs, bool one_line);
std::string to_json(const JobInfo& job);
std::string to_json(const std::vector<Finding>& findings);
std::string to_json(const std::vector<Series>& plan);
std::string to_json(const BenchReport& report);

}  // namespace nabe::command
