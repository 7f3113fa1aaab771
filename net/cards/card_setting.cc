#include "net/cards/card_setting.h"

#include <strings.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <string_view>

#include "net/cards/topology.h"

namespace nabe::net {
namespace {

CardSetting read(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return {variable, value ? value : ""};
}

bool has_numbered_member(const std::string& base) {
  const std::string prefix = base + "_";
  for (char** entry = environ; *entry; ++entry) {
    if (std::string_view(*entry).starts_with(prefix) &&
        std::isdigit(static_cast<unsigned char>((*entry)[prefix.size()]))) {
      return true;
    }
  }
  return false;
}

[[noreturn]] void refuse(const CardSetting& type) {
  throw std::runtime_error(type.variable + " is '" + type.value +
                           "'; write None, HRank, NRank or one of hwloc's types, such as Socket, "
                           "Node or Core, and after it at most one /N or %N");
}

// The logical numbers of the objects of this kind that hold some of the rank's CPUs.
std::set<unsigned long> objects_under(hwloc_obj_type_t kind, const nabe_net_options& options) {
  std::set<unsigned long> numbers;
  const Topology topology = load_topology();
  if (!topology) return numbers;
  const Cpus cpus = cpus_of_rank(topology.get(), options, options.host_index);
  for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(topology.get(), kind, at));) {
    if (at->cpuset && hwloc_bitmap_intersects(at->cpuset, cpus.get())) {
      numbers.insert(at->logical_index);
    }
  }
  return numbers;
}

std::set<unsigned long> numbers_of(const CardSetting& type, const nabe_net_options& options) {
  const std::string& text = type.value;
  const std::string word = text.substr(0, text.find_first_of(" \t/%"));
  const auto is = [&](const char* name) { return strcasecmp(word.c_str(), name) == 0; };
  std::set<unsigned long> numbers;
  if (is("HRank") || is("NRank")) {
    numbers = {options.host_index};
  } else if (hwloc_obj_type_t kind{}; hwloc_type_sscanf(word.c_str(), &kind, nullptr, 0) == 0) {
    numbers = objects_under(kind, options);
  } else if (!is("None")) {
    refuse(type);
  }

  const size_t sign = text.find_first_not_of(" \t", word.size());
  if (sign == std::string::npos) return numbers;
  char* end = nullptr;
  const long operand = std::strtol(text.c_str() + sign + 1, &end, 0);
  if ((text[sign] != '/' && text[sign] != '%') || operand <= 0 || *end != '\0') refuse(type);
  std::set<unsigned long> results;
  for (const unsigned long number : numbers) {
    results.insert(text[sign] == '/' ? number / operand : number % operand);
  }
  return results;
}

}  // namespace

CardSetting read_card_setting(const std::string& base, const nabe_net_options& options) {
  if (!has_numbered_member(base)) return read(base);
  CardSetting type = read(base + "_TYPE");
  if (type.value.empty()) type.value = "Socket";
  std::string variable = base;
  for (const unsigned long number : numbers_of(type, options)) {
    variable += "_" + std::to_string(number);
  }
  return read(std::getenv(variable.c_str()) ? variable : base);
}

}  // namespace nabe::net
