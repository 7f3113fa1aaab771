// What the fault tests expect of a job's end. Each also expects that nothing was left behind.
#pragma once

#include <gtest/gtest.h>

#include "tests/faults/run.h"

namespace faults {

// The status, and no report.
testing::AssertionResult ended_quietly(const Outcome& outcome, int status = 0);
// The status, and exactly one report, in which the regular expression is found.
testing::AssertionResult reported(const Outcome& outcome, int status, const std::string& pattern);
// For faults that ranks find before they can agree who speaks: one or more such reports.
testing::AssertionResult reported_by_some(const Outcome& outcome, int status,
                                          const std::string& pattern);
// The status, and every rank gone within the bound.
testing::AssertionResult ended_within(const Outcome& outcome, int status, double seconds);

}  // namespace faults
