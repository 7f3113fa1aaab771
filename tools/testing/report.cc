#include "report.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cwchar>
#include <filesystem>
#include <fstream>
#include <locale>
#include <set>
#include <span>
#include <sstream>

namespace nabe::kit {
namespace {

constexpr std::string_view kAmendHere = "<!-- still running -->\n";

std::string counted(size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::set<uint32_t> ranks_with(const Case& result, Remark::Kind kind) {
  std::set<uint32_t> ranks;
  for (const Remark& remark : result.remarks) {
    if (remark.kind == kind) ranks.insert(remark.rank);
  }
  return ranks;
}

std::string failure_line(const Case& result) {
  const std::set<uint32_t> ranks = ranks_with(result, Remark::kFailure);
  std::string line = "[  FAILED  ] " + result.suite + "." + result.name;
  const char* separator = ranks.size() == 1 ? " on rank " : " on ranks ";
  for (const uint32_t rank : ranks) {
    line += separator + std::to_string(rank);
    separator = ", ";
  }
  return line;
}

// The length of the character at the start of `text`, or zero if XML cannot hold it.
size_t character_size(std::string_view text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const auto* from = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* next = from;
  std::mbstate_t state = {};
  char32_t code = 0;
  char32_t* end = nullptr;
  std::use_facet<Utf8>(std::locale::classic())
      .in(state, from, from + text.size(), next, &code, &code + 1, end);
  const bool allowed = code == '\t' || code == '\n' || (code >= ' ' && code < 0xd800) ||
                       (code >= 0xe000 && code != 0xfffe && code != 0xffff);
  return allowed ? next - from : 0;
}

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t size = character_size(text);
    if (size == 0) {
      result += '?';
    } else if (std::string_view("<>&\"").find(text[0]) != std::string_view::npos) {
      result += "&#" + std::to_string(text[0]) + ";";
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return result;
}

std::string failure_element(const Remark& failure) {
  const std::string text = "rank " + std::to_string(failure.rank) + ": " + failure.text;
  return "<failure message=\"" + escaped(text.substr(0, text.find('\n'))) + "\">" + escaped(text) +
         "</failure>\n";
}

void write_case(std::ostream& out, const Case& result, uint32_t ranks) {
  out << "<testcase classname=\"" << escaped(result.suite) << "\" name=\"" << escaped(result.name)
      << "\" time=\"" << result.seconds << "\">\n";
  for (const Remark& remark : result.remarks) {
    if (remark.kind == Remark::kFailure) out << failure_element(remark);
  }
  if (result.state == Case::kRunning) {
    // run-shape fills in the last words.
    out << kAmendHere << "<failure message=\"the job ended during this case\">\n"
        << "<!-- last words -->\n</failure>\n";
  } else if (result.state == Case::kNotRun) {
    out << "<skipped message=\"the job ended before this case\"/>\n";
  } else if (result.skipped(ranks)) {
    out << "<skipped message=\"" << escaped(result.remarks.front().text) << "\"/>\n";
  }
  out << "</testcase>\n";
}

void write_counts(std::ostream& out, std::span<const Case> cases, uint32_t ranks) {
  double seconds = 0;
  for (const Case& result : cases) seconds += result.seconds;
  out << " tests=\"" << cases.size() << "\" failures=\""
      << std::ranges::count_if(cases, &Case::failed) << "\" errors=\"0\" skipped=\""
      << std::ranges::count_if(cases, [&](const Case& result) { return result.skipped(ranks); })
      << "\" time=\"" << seconds << "\">\n";
}

// A reader, or a job that dies meanwhile, never sees half a file.
bool replace_file(const std::string& path, const std::string& text) {
  const std::string draft = path + ".part";
  std::ofstream out(draft);
  out << text;
  out.close();
  return out && std::rename(draft.c_str(), path.c_str()) == 0;
}

}  // namespace

bool Case::failed() const {
  return state == kRunning || !ranks_with(*this, Remark::kFailure).empty();
}

bool Case::skipped(uint32_t ranks) const {
  return state == kNotRun || (!failed() && ranks_with(*this, Remark::kSkip).size() == ranks);
}

std::string verdict_line(const Case& result, uint32_t ranks) {
  const std::string line = result.failed()
                               ? failure_line(result)
                               : (result.skipped(ranks) ? "[  SKIPPED ] " : "[       OK ] ") +
                                     result.suite + "." + result.name;
  return line + " (" + std::to_string(static_cast<int64_t>(result.seconds * 1000)) + " ms)\n";
}

std::string summary(const std::vector<Case>& cases, uint32_t ranks) {
  std::string failures;
  size_t failed = 0;
  size_t skipped = 0;
  for (const Case& result : cases) {
    if (result.failed()) failures += failure_line(result) + "\n";
    failed += result.failed();
    skipped += result.skipped(ranks);
  }
  return "[==========] " + counted(cases.size(), "case") + " on " + counted(ranks, "rank") + ": " +
         std::to_string(cases.size() - failed - skipped) + " passed, " + std::to_string(failed) +
         " failed, " + std::to_string(skipped) + " skipped\n" + failures;
}

bool write_junit(const std::string& path, const std::vector<Case>& cases, uint32_t ranks) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::fixed << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites";
  write_counts(out, cases, ranks);
  for (auto first = cases.begin(); first != cases.end();) {
    const auto last = std::find_if(first, cases.end(),
                                   [&](const Case& next) { return next.suite != first->suite; });
    out << "<testsuite name=\"" << escaped(first->suite) << '"';
    write_counts(out, {first, last}, ranks);
    for (; first != last; ++first) write_case(out, *first, ranks);
    out << "</testsuite>\n";
  }
  out << "</testsuites>\n";
  return replace_file(path, out.str());
}

void amend_junit(const std::string& path, const Remark& failure) {
  // The file is replaced on each write, so the lock is on its folder.
  const int folder = open(std::filesystem::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  flock(folder, LOCK_EX);
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  if (const size_t at = text.find(kAmendHere); at != std::string::npos) {
    replace_file(path, text.insert(at, failure_element(failure)));
  }
  close(folder);
}

}  // namespace nabe::kit
