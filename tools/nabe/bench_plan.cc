#include "tools/nabe/bench_plan.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/base/quantity.h"
#include "tools/nabe/device_bench.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using bench::Kernel;
using SizeSet = std::set<size_t>;

constexpr size_t kMostSteps = 10000;

const bench::Kernels& every_kernel() {
  static const bench::Kernels kernels = [] {
    bench::Kernels list = bench::all_kernels();
    add_device_kernels(list);
    return list;
  }();
  return kernels;
}

// Both ends, each power of two, and an odd size halfway to the next.
void add_ladder(SizeSet& sizes, size_t least, size_t most) {
  sizes.insert({least, most});
  for (size_t power = 1; power <= most; power *= 2) {
    for (const size_t size : {power, power * 3 / 2 | 1}) {
      if (size >= least && size <= most) sizes.insert(size);
    }
  }
}

// A size, LEAST-MOST, or LEAST-MOST/STEP.
void add_sizes(SizeSet& sizes, const std::string& item) {
  const auto refuse = [&](const char* why) {
    throw UsageError(fmt::format("--sizes has \"{}\"; {}", printable(item), why));
  };
  const auto read = [&](std::string_view text) {
    const std::optional<uint64_t> bytes = parse_bytes(text, 1);
    if (!bytes) refuse("it takes sizes and ranges, such as 8,4K or 1-64M or 0-256/8");
    if (bytes > bench::kLargestTable) refuse("the most is 64 MiB, or 1 GiB for a table");
    return bytes.value_or(0);
  };
  const size_t dash = item.find('-');
  const size_t slash = item.find('/', dash);
  const size_t least = read(item.substr(0, dash));
  const size_t most = dash == item.npos ? least : read(item.substr(dash + 1, slash - dash - 1));
  if (most < least) refuse("a range starts with its smaller end");
  if (slash == item.npos) return add_ladder(sizes, least, most);
  const size_t step = read(item.substr(slash + 1));
  if (step == 0 || (most - least) / step > kMostSteps) refuse("a range has at most 10000 steps");
  for (size_t size = least; size <= most; size += step) sizes.insert(size);
}

SizeSet usual_sizes(const Kernel& kernel, bool sweep) {
  const auto [least, most, unit] = kernel.sizes;
  SizeSet sizes;
  if (most / unit <= 16) {
    sizes = {least, 8, most};
    for (size_t size = least; sweep && size < most; size += unit) sizes.insert(size);
  } else if (sweep && !kernel.has(bench::kTable)) {
    add_ladder(sizes, least, most);
  } else {
    const size_t last = sweep ? most : kernel.has(bench::kTable) ? 16 << 20 : 2 << 20;
    for (size_t size = 8; size <= last; size *= 8) sizes.insert(size);
  }
  return sizes;
}

std::vector<size_t> fit(const SizeSet& wanted, const bench::Sizes& allowed) {
  if (allowed.least == allowed.most) return {allowed.least};
  SizeSet sizes;
  for (const size_t size : wanted) {
    if (size >= allowed.least && size <= allowed.most) sizes.insert(size - size % allowed.unit);
  }
  return {sizes.begin(), sizes.end()};
}

// A name, a group or a pattern; failing those, the start of a name.
std::vector<const Kernel*> kernels_named(const std::string& word) {
  std::vector<const Kernel*> found;
  for (const std::string& pattern : {word, word + "*"}) {
    for (const Kernel& kernel : every_kernel()) {
      if (word == "all" || fnmatch(pattern.c_str(), kernel.name.c_str(), FNM_CASEFOLD) == 0 ||
          strcasecmp(word.c_str(), kernel.group.c_str()) == 0) {
        found.push_back(&kernel);
      }
    }
    if (!found.empty()) return found;
  }
  throw UsageError(
      fmt::format("no measurement is called \"{}\"; --list names them", printable(word)));
}

}  // namespace

std::vector<Series> plan_bench(const BenchOptions& options) {
  std::set<const Kernel*> named;
  for (const std::string& list : options.names) {
    for (const std::string& word : split(list, ", ")) {
      for (const Kernel* kernel : kernels_named(word)) named.insert(kernel);
    }
  }
  SizeSet given;
  for (const std::string& item : split(options.sizes, ",")) add_sizes(given, item);

  std::vector<Series> plan;
  for (const Kernel& kernel : every_kernel()) {
    const bool by_default = options.sweep || options.list || kernel.has(bench::kQuick);
    if (named.empty() ? !by_default : !named.contains(&kernel)) continue;
    std::vector<size_t> sizes =
        fit(given.empty() ? usual_sizes(kernel, options.sweep) : given, kernel.sizes);
    if (!sizes.empty()) plan.push_back({&kernel, std::move(sizes)});
  }
  if (plan.empty()) {
    const Kernel& kernel = **named.begin();
    throw UsageError(fmt::format("none of those sizes fits; {} takes {} to {} bytes", kernel.name,
                                 kernel.sizes.least, kernel.sizes.most));
  }
  return plan;
}

}  // namespace nabe::command
