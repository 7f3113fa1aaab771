#include "tools/nabe/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace nabe::command {
namespace {

size_t characters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

// The bytes of the first character, or zero unless it is well formed and visible.
size_t visible_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  const uint32_t least = bytes == 2 ? 0xa0 : bytes == 3 ? 0x800 : 0x10000;
  const bool reserved = (code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff;
  return code >= least && code <= 0x10ffff && !reserved ? bytes : 0;
}

}  // namespace

std::string format_table(std::string_view alignment, const std::vector<Words>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characters(row[i]));
  }
  std::string text;
  for (const Words& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - characters(row[i]), ' ');
      line.append(alignment[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

std::string format_ranks(std::span<const uint32_t> ranks) {
  Words parts;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    if (last - first < 3) last = first;
    parts.push_back(last == first ? std::to_string(ranks[first])
                                  : fmt::format("{} to {}", ranks[first], ranks[last]));
  }
  std::string text = ranks.size() == 1 ? "rank" : "ranks";
  for (size_t i = 0; i < parts.size(); ++i) {
    text.append(i == 0 ? " " : i + 1 == parts.size() ? " and " : ", ").append(parts[i]);
  }
  return text;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_seconds(double seconds) {
  if (seconds < 120) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t bytes = visible_character(text);
    result.append(bytes != 0 ? text.substr(0, bytes) : "?");
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return result;
}

std::string quoted_words(const Words& words) {
  const auto plain = [](unsigned char c) {
    return isalnum(c) || std::string_view("%+,-./:=@_").contains(c);
  };
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty()) text += ' ';
    if (!word.empty() && std::ranges::all_of(word, plain)) {
      text += word;
      continue;
    }
    text += '\'';
    for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
    text += '\'';
  }
  return text;
}

}  // namespace nabe::command
