#include "tools/nabe/host_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/base/fail.h"
#include "core/base/limits.h"
#include "core/base/quantity.h"
#include "tools/nabe/commands.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

constexpr size_t kMaxHosts = 1 << 20;
constexpr size_t kMaxNameLength = 255;
constexpr size_t kMaxFileSize = 256 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Bytes outside ASCII are spelt out, since those that stray into a name are mostly invisible.
[[noreturn]] void refuse(const std::string& where, std::string_view word, const std::string& why) {
  std::string shown;
  for (const unsigned char c : word.substr(0, 80)) {
    shown += c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", c);
  }
  throw UsageError(fmt::format("{}: \"{}\" {}", where, shown, why));
}

[[noreturn]] void refuse_host(const std::string& where, std::string_view word) {
  refuse(where, word,
         fmt::format("is no host; write NAME, or NAME:RANKS with 1 to {} ranks", kMaxRanksPerHost));
}

uint32_t count_in(std::string_view text) {
  const uint64_t count = parse_count(text).value_or(0);
  return count <= kMaxRanksPerHost ? count : 0;
}

// Splits at separators that are not between brackets.
Words list_items(std::string_view text, std::string_view separators) {
  Words items(1);
  bool in_range = false;
  for (const char c : text) {
    in_range = c == '[' || (in_range && c != ']');
    if (in_range || !separators.contains(c)) {
      items.back() += c;
    } else {
      items.emplace_back();
    }
  }
  std::erase(items, "");
  return items;
}

// Numbers keep the width of their range's first. Returns false if a range is malformed or huge.
bool expand_ranges(const std::string& pattern, Words& names) {
  const size_t open = pattern.find('['), close = pattern.find(']', open);
  if (close == pattern.npos) {
    names.push_back(pattern);
    return names.size() <= kMaxHosts;
  }
  const Words ranges = split(pattern.substr(open + 1, close - open - 1), ",");
  for (const std::string& range : ranges) {
    const size_t dash = range.find('-');
    const std::string low = range.substr(0, dash);
    const auto first = parse_count(low);
    const auto last = dash == range.npos ? first : parse_count(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last > UINT32_MAX) return false;
    for (uint64_t number = *first; number <= *last; ++number) {
      const std::string name = fmt::format("{}{:0{}}{}", pattern.substr(0, open), number,
                                           trim(low).size(), pattern.substr(close + 1));
      if (!expand_ranges(name, names)) return false;
    }
  }
  return !ranges.empty();
}

// The count after a colon becomes `ranks`.
void add_hosts(const std::string& word, const std::string& where, std::vector<Host>& hosts) {
  const size_t colon = word.find(':');
  const uint32_t ranks = colon == word.npos ? 0 : count_in(word.substr(colon + 1));
  Words names;
  if ((colon != word.npos && ranks == 0) || std::ranges::count(word, '[') > 8 ||
      !expand_ranges(word.substr(0, colon), names)) {
    refuse_host(where, word);
  }
  const auto allowed = [](unsigned char c) { return isalnum(c) || (c && strchr("-._@", c)); };
  for (const std::string& name : names) {
    if (name.empty() || name[0] == '-' || name.size() > kMaxNameLength ||
        !std::ranges::all_of(name, allowed)) {
      refuse_host(where, word);
    }
    hosts.push_back({name, ranks});
  }
}

// Open MPI writes slots=N, and allows blanks around the sign. Other fields are left to the
// launchers that know them, and Grid Engine's further columns start with a number.
uint32_t slots_in(std::string fields, const std::string& where) {
  for (const char* spaced : {" =", "\t=", "= ", "=\t"}) {
    for (size_t at = 0; (at = fields.find(spaced)) != fields.npos;) fields.replace(at, 2, "=");
  }
  const Words words = split(fields, " \t");
  if (!words.empty() && !words[0].contains('=') && !parse_count(words[0])) {
    print_line(fmt::format("{}: ignoring \"{}\", since a line names one host", where,
                           printable(trim(fields))));
  }
  for (const std::string& word : words) {
    if (strncasecmp(word.c_str(), "slots=", strlen("slots=")) != 0) continue;
    const uint32_t slots = count_in(word.substr(word.find('=') + 1));
    if (slots == 0) refuse(where, word, fmt::format("must give 1 to {} slots", kMaxRanksPerHost));
    return slots;
  }
  return 0;
}

std::string text_of_file(const std::string& path, const std::string& file) {
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block; stream && text.size() < kMaxFileSize;) {
    text.append(block.data(), stream.read(block.data(), block.size()).gcount());
    if (std::memchr(block.data(), 0, stream.gcount())) {
      throw UsageError(file + " holds zero bytes, as UTF-16 does; save it as UTF-8 or ASCII");
    }
  }
  if (!stream.eof()) {
    throw UsageError(fmt::format("cannot read {}: {}", file, strerror(stream ? EFBIG : errno)));
  }
  return text;
}

}  // namespace

std::vector<Host> parse_host_list(const std::string& text, const std::string& source) {
  std::vector<Host> hosts;
  for (const std::string& word : list_items(text, ", \t\r\n")) add_hosts(word, source, hosts);
  if (hosts.empty()) throw UsageError(source + " is empty; it takes names such as a,b");
  return hosts;
}

std::vector<Host> parse_server_list(const std::string& text, const std::string& source) {
  std::string list;
  for (const std::string& word : list_items(text, ",/;\t\r\n ")) {
    for (const std::string& part : split(word, ":")) {
      list.append(parse_count(part) && !word.starts_with(part) ? ":" : ",").append(part);
    }
  }
  return parse_host_list(list, source);
}

std::vector<Host> read_host_file(const std::string& path, const std::string& source) {
  const std::string file = fmt::format("{} (from {})", printable(path), source);
  const std::string text = text_of_file(path, file);
  std::vector<Host> hosts;
  size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
    ++number;
    // Joining files leaves a mark at the start of each.
    while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = trim(line.substr(0, line.find('#')));
    if (line.empty()) continue;

    const std::string where = fmt::format("line {} of {}", number, file);
    const std::string word(line.substr(0, line.find_first_of(" \t")));
    if (list_items(word, ",;") != Words{word})
      refuse(where, line, "is a list; write one host a line");
    const size_t first = hosts.size();
    add_hosts(word, where, hosts);
    const uint32_t slots = slots_in(std::string(line.substr(word.size())), where);
    for (size_t i = first; i < hosts.size(); ++i) {
      hosts[i] = {hosts[i].name, 0, slots != 0 ? slots : hosts[i].ranks};
    }
  }
  if (hosts.empty()) throw UsageError(file + " names no host");
  return hosts;
}

}  // namespace nabe::command
