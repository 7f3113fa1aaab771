#include "tools/nabe/bench_report.h"

#include <fmt/core.h>

#include <array>

#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

std::string in_thousands(double value, const std::array<const char*, 4>& units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, units[unit]);
}

}  // namespace

std::string format_nanoseconds(double nanoseconds) {
  return in_thousands(nanoseconds, {"ns", "µs", "ms", "s"});
}

std::string format_scaled(double value) { return in_thousands(value, {"", "k", "M", "G"}); }

std::string format_size(size_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB"};
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, kUnits[unit]);
}

std::string describe_job(const BenchReport& report) {
  return printable(
      fmt::format("Nabe {} on {}{}: {} in {} on {}{}", report.version, report.host,
                  report.cpu.empty() ? "" : " (" + report.cpu + ")", counted(report.ranks, "rank"),
                  counted(report.neighborhoods, "neighborhood"), counted(report.hosts, "host"),
                  report.provider ? ", provider " + *report.provider : ""));
}

std::string format_points(const BenchReport& report) {
  std::vector<Words> rows = {{"name", "size", "time", "rate", "bandwidth", "to"}};
  for (const Point& point : report.points) {
    rows.push_back({point.kernel->name, format_size(point.bytes),
                    format_nanoseconds(point.timing.median),
                    format_scaled(point.per_second()) + "/s",
                    point.bytes == 0 ? "" : format_scaled(point.bytes_per_second()) + "B/s",
                    point.peer ? fmt::format("rank {}, {}", point.peer->rank, point.path()) : "",
                    point.timing.correct ? "" : "WRONG RESULT"});
  }
  return describe_job(report) + "\n\n" + format_table("lrrrrll", rows);
}

}  // namespace nabe::command
