// The results of a test program, merged over its ranks, as console text and as JUnit XML.
// While a case runs, the file says that it did not finish, so a job that dies leaves a failing
// report.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nabe::kit {

// What one rank had to say in a case.
struct Remark {
  enum Kind : uint32_t { kFailure, kSkip };

  Kind kind;
  uint32_t rank;
  std::string text;
};

struct Case {
  enum State { kNotRun, kRunning, kDone };

  std::string suite;
  std::string name;
  State state = kNotRun;
  double seconds = 0;
  std::vector<Remark> remarks = {};

  bool failed() const;
  // A case that some ranks skip and the others pass has passed.
  bool skipped(uint32_t ranks) const;
};

// "[  FAILED  ] Suite.Name on ranks 1, 3 (12 ms)", or the like, with its newline.
std::string verdict_line(const Case& result, uint32_t ranks);
std::string summary(const std::vector<Case>& cases, uint32_t ranks);

// Returns false, with errno set, if the file cannot be written.
bool write_junit(const std::string& path, const std::vector<Case>& cases, uint32_t ranks);
// Adds to the running case in the file. Any rank that can see the file may, at any time.
void amend_junit(const std::string& path, const Remark& failure);

}  // namespace nabe::kit
