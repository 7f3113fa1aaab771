// What `nabe bench` measured, and its two forms for people.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/nabe/bench/measure.h"

namespace nabe::command {

struct Peer {
  uint32_t rank;
  bool neighbour;
};

struct Point {
  double per_second() const { return 1e9 / timing.median; }
  double bytes_per_second() const {
    return per_second() * static_cast<double>(kernel->has(bench::kTable) ? 8 : bytes);
  }
  const char* path() const { return !peer ? "" : peer->neighbour ? "shared memory" : "network"; }

  const bench::Kernel* kernel;
  size_t bytes;
  std::optional<Peer> peer;  // rank 0's, unless all ranks take part
  bench::Timing timing;
};

struct BenchReport {
  std::string version;
  std::string host;  // rank 0's
  std::string cpu;
  uint32_t ranks = 0;
  uint32_t neighborhoods = 0;
  uint32_t hosts = 0;
  std::optional<std::string> provider;
  std::vector<Point> points;  // those of one kernel and peer are together, by ascending size
};

// "Nabe 1.0 on HOST: 4 ranks in 2 neighborhoods ...".
std::string describe_job(const BenchReport& report);
std::string format_points(const BenchReport& report);
std::string draw_chart(const BenchReport& report);

// With three significant digits: "81.3 ns", "1.20 ms"; "12.4 M", "980 k".
std::string format_nanoseconds(double nanoseconds);
std::string format_scaled(double value);
// Exact: "4 KiB", "4097 B".
std::string format_size(size_t bytes);

}  // namespace nabe::command
