#include "core/job/process.h"

#include <signal.h>
#include <unistd.h>

#include <iterator>
#include <sstream>

#include "core/config/machine.h"
#include "core/config/quantity.h"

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
  std::istringstream numbers(read_file("/proc/thread-self/children"));
  return {std::istream_iterator<pid_t>(numbers), {}};
}

bool has_ended(pid_t pid) {
  return (kill(pid, 0) != 0 && errno == ESRCH) ||
         status_field(folder_of(pid), "State").starts_with('Z');
}

bool dumps_core(pid_t pid) { return status_field(folder_of(pid), "CoreDumping") == "1"; }

pid_t find_launcher() {
  using namespace std::string_literals;
  pid_t pid = getppid();
  while (('\0' + read_file(folder_of(pid) + "/environ")).find("\0PMIX_RANK="s) !=
         std::string::npos) {
    pid = static_cast<pid_t>(parse_count(status_field(folder_of(pid), "PPid")).value_or(0));
  }
  return pid;
}

}  // namespace nabe
