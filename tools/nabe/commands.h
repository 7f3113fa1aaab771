// What each command is asked to do, once its arguments are parsed.
// A command returns its exit status, or throws: UsageError gives status 2, and anything else 1.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace nabe::command {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Words = std::vector<std::string>;

enum class Binding { kNone, kCore, kNuma };

// As RunOptions::hosts.
inline constexpr const char* kHostsFromEnvironment = "auto";

struct RunOptions {
  std::optional<uint32_t> ranks;
  std::optional<uint32_t> neighborhood_size;
  std::optional<std::string> hosts;
  std::optional<uint32_t> host_count;
  bool is_gasnetrun_ofi = false;  // it takes any hosts that the environment names
  std::string spawner;            // GASNet's name for a kind of launcher, in lower case
  Binding binding = Binding::kNone;
  uint32_t cores_per_rank = 1;
  bool label = false;
  std::optional<std::chrono::milliseconds> timeout;
  bool verbose = false;
  bool dry_run = false;
  Words program;  // and its arguments
};

struct StatusOptions {
  std::optional<uint32_t> pid;
  bool watch = false;
  bool json = false;
};

struct InfoOptions {
  bool json = false;
};

struct DoctorOptions {
  bool json = false;
};

struct BenchOptions {
  Words names;
  std::string sizes;
  std::optional<std::chrono::milliseconds> time;
  bool sweep = false;
  bool list = false;
  bool json = false;
  std::optional<std::string> svg;
  std::optional<uint32_t> ranks;
  std::optional<uint32_t> neighborhood_size;
  std::optional<uint32_t> peer;
};

int run(RunOptions options);
int status(const StatusOptions& options);
int info(const InfoOptions& options);
int doctor(const DoctorOptions& options);
int bench(const BenchOptions& options);
// Prints the manual's table of settings.
int settings();

// Two commands that nabe starts for itself. The first becomes a rank under another launcher.
inline constexpr const char* kUnwrapCommand = "--unwrap";
inline constexpr const char* kSelfTestCommand = "--self-test";
int unwrap(const Words& wrapped);
int self_test();

}  // namespace nabe::command
