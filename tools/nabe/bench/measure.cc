#include "tools/nabe/bench/measure.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/nabe/bench/workspace.h"

namespace nabe::bench {
namespace {

constexpr size_t kBatches = 5;

// An empty batch measures what a batch costs besides its operations.
double time_batch(const Workspace& workspace, Trial& trial, uint64_t count) {
  workspace.barrier();
  const auto start = std::chrono::steady_clock::now();
  trial.run(count);
  if (count == 0) workspace.barrier();
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  return static_cast<double>(workspace.largest(std::max<int64_t>(time.count(), 1)));
}

}  // namespace

const Kernels& all_kernels() {
  static const Kernels kernels = [] {
    Kernels list;
    add_message_kernels(list);
    add_memory_kernels(list);
    add_scatter_kernels(list);
    add_atomic_kernels(list);
    add_collective_kernels(list);
    add_pause_kernels(list);
    add_stencil_kernels(list);
    add_hash_table_kernels(list);
    return list;
  }();
  return kernels;
}

std::optional<Timing> measure(Workspace& workspace, const Kernel& kernel, size_t bytes,
                              std::chrono::nanoseconds time) {
  const std::unique_ptr<Trial> trial = kernel.make(workspace, bytes);
  if (!trial) return std::nullopt;
  const auto budget = static_cast<double>(time.count());
  time_batch(workspace, *trial, 1);  // pays for page faults and connections
  // Where waking the ranks is slow, fewer and longer batches keep that out of the result.
  const double goal =
      std::clamp(20 * time_batch(workspace, *trial, 0), budget / (kBatches + 1), budget);

  // A long batch counts only if the one before foretold it, or the next confirms it: a rank may
  // merely have lost its CPU.
  double count = 1;
  double last = time_batch(workspace, *trial, 1);
  for (bool confirmed = false;;) {
    if (last < goal / 2) {
      confirmed = last * 16 >= goal;
      count = std::floor(count * std::min(goal / last, 16.0));
    } else if (std::exchange(confirmed, true) || last > 16 * std::max(budget, 1e7)) {
      break;
    }
    last = time_batch(workspace, *trial, static_cast<uint64_t>(count));
  }

  const auto counted = [&](double whole) {
    const std::optional<std::chrono::nanoseconds> part = trial->timed_part();
    return part ? static_cast<double>(workspace.largest(part->count())) : whole;
  };
  std::vector<double> batches = {counted(last)};
  for (double spent = last; batches.size() < kBatches && spent < 2 * budget;) {
    last = time_batch(workspace, *trial, static_cast<uint64_t>(count));
    if (last < goal / 4) {  // the earlier ones were slowed by memory's first use
      count = std::floor(count * std::min(goal / last, 16.0));
      batches.clear();
      spent = 0;
    } else {
      spent += last;
      batches.push_back(counted(last));
    }
  }
  const bool correct = workspace.largest(trial->verify() ? 0 : 1) == 0;
  std::ranges::sort(batches);
  const double operations = count * trial->width();
  return Timing{batches[(batches.size() - 1) / 2] / operations, batches.front() / operations,
                batches.back() / operations, correct};
}

}  // namespace nabe::bench
