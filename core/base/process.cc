#include "core/base/process.h"

#include <signal.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>

#include "core/base/machine.h"
#include "core/base/quantity.h"

namespace nabe {
namespace {

std::string folder_of(pid_t pid) { return format_text("/proc/%d", pid); }

}  // namespace

std::string status_field(const std::string& folder, const char* name) {
  const std::string text = read_file(folder + "/status");
  const std::string label = format_text("\n%s:\t", name);
  const size_t found = text.find(label);
  if (found == std::string::npos) return "";
  const size_t start = found + label.size();
  return text.substr(start, text.find('\n', start) - start);
}

std::set<pid_t> children() {
  std::set<pid_t> pids;
  const std::string numbers = read_file("/proc/thread-self/children");
  for (const auto word : std::views::split(numbers, ' ')) {
    if (const auto pid = parse_count({word.begin(), word.end()})) pids.insert(*pid);
  }
  return pids;
}

bool has_ended(pid_t pid) {
  return (kill(pid, 0) != 0 && errno == ESRCH) ||
         status_field(folder_of(pid), "State").starts_with('Z');
}

bool dumps_core(pid_t pid) { return status_field(folder_of(pid), "CoreDumping") == "1"; }

std::vector<Ancestor> ancestors() {
  std::vector<Ancestor> line;
  for (pid_t pid = getppid(); pid != 0;) {
    const std::string folder = folder_of(pid);
    const std::string arguments = read_file(folder + "/cmdline");
    std::error_code hidden;
    const std::filesystem::path file = std::filesystem::read_symlink(folder + "/exe", hidden);
    line.push_back({pid, hidden ? status_field(folder, "Name") : file.filename().native(),
                    arguments.substr(0, arguments.find('\0')), read_file(folder + "/environ")});
    pid = static_cast<pid_t>(parse_count(status_field(folder, "PPid")).value_or(0));
  }
  return line;
}

}  // namespace nabe
