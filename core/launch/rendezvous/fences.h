// The only means that ranks have of hearing of each other before they form a job: a launcher's
// fences, or the program's own all-gather. Both are costly at scale, so every use is counted.
#pragma once

#include <nabe/plugin.h>

#include <functional>
#include <string>

#include "core/base/limits.h"

namespace nabe {

// What one rank has asked of them.
struct FenceCounts {
  uint64_t fences = 0;
  uint64_t bytes_published = 0;
  uint64_t records_fetched = 0;
  uint64_t bytes_fetched = 0;
};

// Each call throws on failure.
class Fences {
 public:
  // Fills `all` with `size` bytes from each rank.
  using AllGather = std::function<void(const void* mine, void* all, size_t size)>;

  Fences(Rank rank, Rank size, const nabe_launcher_plugin& launcher);
  Fences(Rank rank, Rank size, AllGather all_gather);

  Rank rank() const { return rank_; }
  Rank size() const { return size_; }
  const FenceCounts& counts() const { return counts_; }

  // Collective. Most ranks give nothing.
  void publish(const std::string& mine);
  // What a rank gave to the latest publish().
  std::string fetch(Rank rank);

 private:
  Rank rank_;
  Rank size_;
  std::function<void(const std::string&)> publish_;
  std::function<std::string(Rank)> fetch_;
  FenceCounts counts_;
};

}  // namespace nabe
