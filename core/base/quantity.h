// Numbers as people type and read them. Parsing ignores case and surrounding blanks, and gives
// nothing unless the whole text is understood.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace nabe {

std::string_view trim(std::string_view text);
// Leaves out empty parts.
std::vector<std::string> split(std::string_view text, std::string_view separators);
// A stream that reads numbers as the kernel writes them, whatever the program's locale.
std::istringstream plain_stream(const std::string& text);

// 1, y, yes, on, true; 0, n, no, off, false.
std::optional<bool> parse_flag(std::string_view text);
// A whole number, in decimal.
std::optional<uint64_t> parse_count(std::string_view text);
// "4gb", "4 GiB", "1.5M", "0x1000". Units are powers of 1024; a bare number counts `default_unit`s.
std::optional<uint64_t> parse_bytes(std::string_view text, uint64_t default_unit);
// "30", "1.5 s", "200ms", "2 min", "1h". A bare number is seconds.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

// GASNET_MAX_SEGSIZE: a size or a fraction of memory, for each process (/P) or each host (/H).
struct MemoryShare {
  uint64_t bytes = 0;
  double fraction = 0;  // counts where `bytes` is zero
  bool per_host = false;
};
std::optional<MemoryShare> parse_memory_share(std::string_view text);

// "512 bytes", "1 MiB", "1.5 GiB".
std::string format_bytes(uint64_t bytes);

std::string format_text(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace nabe
