#include "core/launch/rendezvous/fences.h"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

namespace nabe {
namespace {

constexpr uint32_t kLargestRecord = 64 << 10;

template <class Call, class... Arguments>
void ask_launcher(Call* call, Arguments... arguments) {
  nabe_plugin_error error = {};
  if (call(arguments..., &error) != NABE_PLUGIN_OK) throw std::runtime_error(error.text);
}

// An all-gather takes as much from every rank as from any, so the sizes go first.
struct Gathered {
  void gather(const Fences::AllGather& all_gather, Rank me, std::string mine) {
    const auto size = static_cast<uint32_t>(mine.size());
    all_gather(&size, sizes.data(), sizeof size);
    stride = std::ranges::max(sizes);
    if (sizes[me] != size || stride > kLargestRecord)
      throw std::runtime_error("the all-gather did not give each rank's bytes in rank order");
    mine.resize(stride);
    records.resize(stride * sizes.size());
    if (stride != 0) all_gather(mine.data(), records.data(), stride);
  }

  std::vector<uint32_t> sizes;
  size_t stride = 0;
  std::string records = {};
};

}  // namespace

Fences::Fences(Rank rank, Rank size, const nabe_launcher_plugin& launcher)
    : rank_(rank), size_(size) {
  publish_ = [&launcher](const std::string& mine) {
    ask_launcher(launcher.publish, mine.data(), mine.size());
  };
  fetch_ = [&launcher](Rank from) {
    const void* record = nullptr;
    size_t bytes = 0;
    ask_launcher(launcher.fetch, from, &record, &bytes);
    return std::string(static_cast<const char*>(record), bytes);
  };
}

Fences::Fences(Rank rank, Rank size, AllGather all_gather) : rank_(rank), size_(size) {
  const auto all = std::make_shared<Gathered>(Gathered{std::vector<uint32_t>(size)});
  publish_ = [=, all_gather = std::move(all_gather)](const std::string& mine) {
    all->gather(all_gather, rank, mine);
  };
  fetch_ = [all](Rank from) { return all->records.substr(from * all->stride, all->sizes[from]); };
}

void Fences::publish(const std::string& mine) {
  ++counts_.fences;
  counts_.bytes_published += mine.size();
  publish_(mine);
}

std::string Fences::fetch(Rank rank) {
  std::string record = fetch_(rank);
  ++counts_.records_fetched;
  counts_.bytes_fetched += record.size();
  return record;
}

}  // namespace nabe
