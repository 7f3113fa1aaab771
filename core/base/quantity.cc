#include "core/base/quantity.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <initializer_list>

namespace nabe {
namespace {

std::string normal(std::string_view text) {
  std::string result(trim(text));
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

bool any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

struct Measure {
  double number;
  std::string unit;
};

std::optional<Measure> parse_measure(std::string_view text) {
  const std::string whole = normal(text);
  const char* begin = whole.data() + (whole.starts_with('+') ? 1 : 0);
  const char* end = whole.data() + whole.size();
  double number = 0;
  const std::from_chars_result read =
      whole.starts_with("0x") ? std::from_chars(begin + 2, end, number, std::chars_format::hex)
                              : std::from_chars(begin, end, number);
  if (read.ec != std::errc() || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  return Measure{number, std::string(trim({read.ptr, end}))};
}

std::optional<uint64_t> scaled(double number, double unit) {
  const double product = number * unit;
  return product < 0x1p62 ? std::optional(static_cast<uint64_t>(product)) : std::nullopt;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    if (end != start) parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

std::istringstream plain_stream(const std::string& text) {
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  return stream;
}

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = normal(text);
  if (any_of(word, {"1", "y", "yes", "on", "true"})) return true;
  if (any_of(word, {"0", "n", "no", "off", "false"})) return false;
  return std::nullopt;
}

std::optional<uint64_t> parse_count(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  uint64_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || rest != text.data() + text.size()) return std::nullopt;
  return count;
}

std::optional<uint64_t> parse_bytes(std::string_view text, uint64_t default_unit) {
  const std::optional<Measure> measure = parse_measure(text);
  if (!measure) return std::nullopt;
  const std::string_view unit = measure->unit;
  if (unit.empty()) return scaled(measure->number, static_cast<double>(default_unit));
  if (any_of(unit, {"b", "byte", "bytes"})) return scaled(measure->number, 1);
  const size_t power = std::string_view("kmgtp").find(unit.front());
  if (power == std::string_view::npos || !any_of(unit.substr(1), {"", "b", "i", "ib"})) {
    return std::nullopt;
  }
  return scaled(measure->number, std::pow(1024.0, static_cast<double>(power + 1)));
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const std::optional<Measure> measure = parse_measure(text);
  if (!measure) return std::nullopt;
  double unit = 0;
  if (measure->unit == "ms") unit = 1;
  if (any_of(measure->unit, {"", "s", "sec", "secs", "second", "seconds"})) unit = 1e3;
  if (any_of(measure->unit, {"m", "min", "mins", "minute", "minutes"})) unit = 60e3;
  if (any_of(measure->unit, {"h", "hr", "hour", "hours"})) unit = 3600e3;
  constexpr double kCentury = 100 * 365 * 24 * 3600e3;  // still fits in nanoseconds
  if (unit == 0 || measure->number * unit > kCentury) return std::nullopt;
  return std::chrono::milliseconds(std::llround(measure->number * unit));
}

std::optional<MemoryShare> parse_memory_share(std::string_view text) {
  MemoryShare share;
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    const std::string scope = normal(text.substr(slash + 1));
    if (!any_of(scope, {"p", "h"})) return std::nullopt;
    share.per_host = scope == "h";
    text = text.substr(0, slash);
  }
  const std::optional<Measure> measure = parse_measure(text);
  if (!measure || measure->number == 0) return std::nullopt;
  const double whole = measure->unit == "%" ? 100 : measure->unit.empty() ? 1 : 0;
  if (measure->number <= whole) {
    share.fraction = measure->number / whole;
  } else {
    share.bytes = parse_bytes(text, 1).value_or(0);
    if (share.bytes == 0) return std::nullopt;
  }
  return share;
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes == 1) return "1 byte";
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return format_text("%.4g %s", value, kUnits.at(unit));
}

std::string format_text(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* text = nullptr;
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) throw std::bad_alloc();
  std::string result(text, length);
  free(text);
  return result;
}

}  // namespace nabe
