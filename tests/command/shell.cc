#include "tests/command/shell.h"

#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/base/quantity.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrelude =
    "set -e -o pipefail; await() { until \"$@\"; do sleep 0.05; done; }\n";

fs::path install() {
  fs::path scratch = testing::TempDir();
  const fs::path prefix = scratch / "a prefix";
  fs::create_directories(prefix / "bin");
  fs::create_directories(prefix / "lib");
  for (const fs::path file : nabe::split(std::getenv("SCRATCH_INSTALL"), " ")) {
    fs::copy(file, prefix / (file.extension() == ".so" ? "lib" : "bin"));
  }
  fs::create_symlink("nabe", prefix / "bin/gasnetrun_smp");
  fs::create_symlink("nabe", prefix / "bin/gasnetrun_ofi");
  setenv("PATH", (prefix / "bin").concat(":/usr/bin:/bin").c_str(), 1);
  setenv("SOURCE", fs::current_path().c_str(), 1);
  return scratch;
}

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

Outcome shell(const std::string& script) {
  static const fs::path scratch = install();
  fs::remove_all(scratch / "work");
  fs::create_directory(scratch / "work");
  fs::current_path(scratch / "work");
  std::ofstream("../script") << kPrelude << script;
  const int status = std::system("timeout -k 5 100 bash ../script </dev/null >../out 2>../err");
  return {WEXITSTATUS(status), contents("../out"), contents("../err")};
}

std::string output_of(const std::string& script) {
  const Outcome outcome = shell(script);
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.out << outcome.err;
  return outcome.out;
}

void expect_failure(const std::string& script, int status, const std::string& message) {
  const Outcome outcome = shell(script);
  EXPECT_EQ(outcome.status, status) << script;
  EXPECT_THAT(outcome.err, HasSubstr(message)) << script;
  EXPECT_EQ(outcome.out, "") << script;
}

}  // namespace nabe::command
