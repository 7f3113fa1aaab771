// Runs shell commands as a user would, in an empty folder, with a scratch install first in PATH.
// That holds the files that $SCRATCH_INSTALL lists. Every command has a time limit.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace nabe::command {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

// The script may use $SOURCE, the repository's root; and `await COMMAND`, which repeats a command
// until it succeeds.
Outcome shell(const std::string& script);

// The output of a script that must succeed.
std::string output_of(const std::string& script);

void expect_failure(const std::string& script, int status, const std::string& message);

}  // namespace nabe::command
