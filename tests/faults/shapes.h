// The sets of launchers and shapes over which a fault test runs.
#pragma once

#include "tests/faults/expect.h"

namespace faults {

// For where LeakSanitizer cannot judge: in a forked child, once the main thread has ended, and
// with Open MPI's own leaks.
inline const std::map<std::string, std::string> kNoLeakCheck = {{"LSAN_OPTIONS", "detect_leaks=0"}};

class ShapeTest : public testing::TestWithParam<Shape> {
 protected:
  static bool under_mpirun() { return GetParam().launcher == Launcher::kMpirun; }
  static bool across() { return GetParam().neighborhood_size != 0; }
  static Outcome play(Words arguments, std::map<std::string, std::string> environment = {}) {
    return run({GetParam(), std::move(arguments), std::move(environment)});
  }
};

inline constexpr Shape kVariable = {Launcher::kVariable};
inline constexpr Shape kNabeRun = {Launcher::kNabeRun};
inline constexpr Shape kMpirun = {Launcher::kMpirun};
inline constexpr Shape kVariableAcross = {Launcher::kVariable, 2};
inline constexpr Shape kNabeRunAcross = {Launcher::kNabeRun, 2};
inline constexpr Shape kMpirunAcross = {Launcher::kMpirun, 2};
inline constexpr Shape kAlone = {Launcher::kVariable, 0, 1};

// Runs a line of shell in rank 1's wrapper alone.
inline Words only_on_rank_one(const std::string& line) {
  return {"bash", "-c",
          "set -- $NABE_HANDOFF$PMIX_RANK \"$@\"; [ $1 != 1 ] || { " + line +
              "; }; while [ ! -x \"$1\" ]; do shift; done; exec \"$@\"",
          "bash"};
}

// Rank 1's network has a fault of faulty_plugin.cc's.
inline Plan with_fault(const Shape& shape, const std::string& fault) {
  return {
      .shape = shape,
      .arguments = {"hello"},
      .environment = {{"NABE_PLUGIN", "faulty"},
                      {"NABE_PLUGIN_PATH", data_file("tests/faults") + ":" + data_file("net/pmix")},
                      {"FAULTY_PLUGIN", data_file("net/fabric/libnabe-fabric.so")}},
      .around_rank = only_on_rank_one("export FAULT=" + fault)};
}

// Declares a suite whose every TEST_P runs in each of the shapes.
#define SHAPE_SUITE(Suite, ...)      \
  class Suite : public ShapeTest {}; \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())

#define EVERY_SHAPE kVariable, kNabeRun, kMpirun, kVariableAcross, kNabeRunAcross, kMpirunAcross
// Each launcher once, for variations on what has run in every shape.
#define EACH_LAUNCHER kVariable, kNabeRunAcross, kMpirun

}  // namespace faults
