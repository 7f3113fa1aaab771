#include "core/ops/device/copy_queue.h"

#include <algorithm>
#include <utility>

namespace nabe::device {
namespace {

// A marker takes about as long as copying a mebibyte within a device, so copies share one. They
// stop sharing where that would hold the first of them up for long, or fill the memory.
constexpr size_t kMostBytesInBatch = size_t{64} << 20;
constexpr size_t kMostCountersInBatch = 1024;

}  // namespace

void CopyQueue::start(void* to, const void* from, size_t size, const Completion& completion) {
  const bool full =
      latest_bytes_ + size > kMostBytesInBatch || latest_.size() >= kMostCountersInBatch;
  if (full && busy()) poll();
  if (!latest_.empty() && (full || latest_awaited_)) end_batch();
  if (latest_.empty()) latest_bytes_ = 0;
  latest_awaited_ = false;
  device_.start_copy(stream_, to, from, size);
  latest_bytes_ += size;
  for (Counter* counter : {completion.local, completion.done}) {
    if (counter) ++*latest_.emplace_back(counter);
  }
}

void CopyQueue::end_batch() {
  if (spare_.empty()) spare_.push_back(device_.create_marker());
  device_.place(spare_.back(), stream_);
  marked_.push_back({std::move(spare_.back()), std::exchange(latest_, {})});
  spare_.pop_back();
}

bool CopyQueue::poll() {
  bool moved = false;
  for (; !marked_.empty() && device_.has_passed(marked_.front().end); moved = true) {
    std::ranges::for_each(marked_.front().counters, lower);
    spare_.push_back(std::move(marked_.front().end));
    marked_.pop_front();
  }
  latest_awaited_ = true;
  if (!marked_.empty() || latest_.empty() || !device_.is_idle(stream_)) return moved;
  std::ranges::for_each(latest_, lower);
  latest_.clear();
  return true;
}

}  // namespace nabe::device
