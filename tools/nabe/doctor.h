// What `nabe doctor` finds out. Whatever is not in order comes with its remedy.
#pragma once

#include <string>
#include <vector>

namespace nabe::command {

struct Finding {
  // A warning limits what Nabe can do here; a problem stops jobs that should work.
  enum Level { kOk, kWarning, kProblem };

  const char* level_name() const {
    return level == kOk ? "ok" : level == kWarning ? "warning" : "problem";
  }

  std::string section;
  std::string subject;
  std::string text;
  Level level = kOk;
  std::string remedy = {};
};

// Collective. Joins the job that this process was started in; only rank 0 gets findings.
std::vector<Finding> examine_job();

}  // namespace nabe::command
