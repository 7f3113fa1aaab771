#include "tests/faults/expect.h"

#include <regex.h>

#include <algorithm>

namespace faults {
namespace {

testing::AssertionResult judge(const Outcome& outcome, int status, bool holds,
                               const std::string& wish) {
  if (holds && outcome.status == status && outcome.leftovers.empty()) {
    return testing::AssertionSuccess();
  }
  testing::AssertionResult failure = testing::AssertionFailure();
  for (const std::string& leftover : outcome.leftovers) failure << "\nleft behind: " << leftover;
  return failure << "\nexpected status " << status << " and " << wish << ", but got " << outcome;
}

bool any_matches(const Words& lines, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool found = std::ranges::any_of(lines, [&](const std::string& line) {
    return regexec(&compiled, line.c_str(), 0, nullptr, 0) == 0;
  });
  regfree(&compiled);
  return found;
}

}  // namespace

testing::AssertionResult ended_quietly(const Outcome& outcome, int status) {
  return judge(outcome, status, outcome.reports.empty(), "no report");
}

testing::AssertionResult reported(const Outcome& outcome, int status, const std::string& pattern) {
  return judge(outcome, status,
               outcome.reports.size() == 1 && any_matches(outcome.reports, pattern),
               "one report with /" + pattern + "/");
}

testing::AssertionResult reported_by_some(const Outcome& outcome, int status,
                                          const std::string& pattern) {
  return judge(outcome, status, any_matches(outcome.reports, pattern),
               "a report with /" + pattern + "/");
}

testing::AssertionResult ended_within(const Outcome& outcome, int status, double seconds) {
  return judge(outcome, status, outcome.after_mark < bound(seconds),
               "an end within " + std::to_string(seconds) + " s");
}

}  // namespace faults
