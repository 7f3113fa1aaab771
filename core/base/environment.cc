#include "core/base/environment.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <optional>

#include "core/base/quantity.h"

namespace nabe {
namespace {

struct Values {
  std::optional<std::string> own;
  std::optional<std::string> jobs;
};
// Only the variables in which this process differed from the job.
using Differences = std::map<std::string, Values, std::less<>>;

constinit std::atomic<Differences*> differences = nullptr;

void note_values(std::string_view packed, std::optional<std::string> Values::* side,
                 Differences& into) {
  for (const std::string& entry : split(packed, {"\0", 1})) {
    const size_t equals = entry.find('=');
    std::optional<std::string>& value = into[entry.substr(0, equals)].*side;
    if (equals != std::string::npos && !value) value = entry.substr(equals + 1);
  }
}

}  // namespace

std::string pack_environment() {
  std::string packed;
  for (char** entry = environ; entry && *entry; ++entry) packed.append(*entry).push_back('\0');
  return packed;
}

void adopt_environment(std::string_view packed) {
  Differences found;
  note_values(pack_environment(), &Values::own, found);
  note_values(packed, &Values::jobs, found);
  std::erase_if(found, [](const auto& each) { return each.second.own == each.second.jobs; });
  differences = new Differences(std::move(found));
}

void forget_environment() { delete differences.exchange(nullptr); }

char* job_variable(const char* name) {
  char* own = std::getenv(name);
  Differences* known = differences;
  if (!known) return own;
  const auto found = known->find(name);
  if (found == known->end()) return own;
  Values& values = found->second;
  if (own ? values.own != own : values.own.has_value()) return own;
  return values.jobs ? values.jobs->data() : nullptr;
}

}  // namespace nabe
