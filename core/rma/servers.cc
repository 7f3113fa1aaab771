#include "core/rma/servers.h"

#include <nabe/abi_atomic.h>

#include <optional>

namespace nabe::rma {
namespace {

// Their total size, if all lie in the segment.
std::optional<size_t> check_runs(Bytes runs, const SegmentView& segment) {
  if (runs.size() % sizeof(Run) != 0) return std::nullopt;
  size_t total = 0;
  for (size_t at = 0; at < runs.size(); at += sizeof(Run)) {
    const auto run = load<Run>(&runs[at]);
    const Extent span = extent(run);
    if (run.size - 1 >= kMaxService || run.count - 1 >= kMaxService ||
        (total += run.bytes()) > kMaxService || !segment.holds(span.start, span.size)) {
      return std::nullopt;
    }
  }
  return total;
}

bool scatter(Bytes request, const SegmentView& segment) {
  if (request.size() < sizeof(uint64_t)) return false;
  const auto count = load<uint64_t>(request.last(sizeof(uint64_t)).data());
  request = request.first(request.size() - sizeof count);
  if (count > request.size() / sizeof(Run)) return false;
  const Bytes runs = request.last(count * sizeof(Run));
  if (check_runs(runs, segment) != request.size() - runs.size()) return false;
  const std::byte* data = request.data();
  for (size_t at = 0; at < runs.size(); at += sizeof(Run)) {
    const auto run = load<Run>(&runs[at]);
    copy(run, packed(run, data));
    data += run.bytes();
  }
  return true;
}

bool gather(Bytes runs, const SegmentView& segment, std::vector<std::byte>& answer) {
  const std::optional<size_t> total = check_runs(runs, segment);
  if (!total) return false;
  answer.resize(*total);
  std::byte* data = answer.data();
  for (size_t at = 0; at < runs.size(); at += sizeof(Run)) {
    const auto run = load<Run>(&runs[at]);
    copy(packed(run, data), run);
    data += run.bytes();
  }
  return true;
}

template <class T, T (*kApply)(void*, unsigned, T, T)>
bool apply(const AtomicRequest& request, const SegmentView& segment,
           std::vector<std::byte>& answer) {
  if (request.address % sizeof(T) != 0 || !segment.holds(request.address, sizeof(T))) return false;
  // The initiator's release and acquire take effect here.
  std::atomic_thread_fence(std::memory_order_release);
  const T old = kApply(reinterpret_cast<void*>(request.address), request.op,
                       load<T>(request.first.data()), load<T>(request.second.data()));
  std::atomic_thread_fence(std::memory_order_acquire);
  answer.resize(sizeof(uint64_t));
  std::memcpy(answer.data(), &old, sizeof old);
  return true;
}

bool atomic(Bytes bytes, const SegmentView& segment, std::vector<std::byte>& answer) {
  if (bytes.size() != sizeof(AtomicRequest)) return false;
  const auto request = load<AtomicRequest>(bytes.data());
  if (request.op > NABE_GET) return false;
  switch (request.type) {
#define NABE_CASE(NAME, T, ...) \
  case NABE_##NAME: return apply<T, nabe_atomic_##NAME>(request, segment, answer);
    NABE_EACH_TYPE(NABE_CASE)
#undef NABE_CASE
    default: return false;
  }
}

}  // namespace

bool serve(Service service, Bytes request, const SegmentView& segment,
           std::vector<std::byte>& answer) {
  switch (service) {
    case Service::kScatter: return scatter(request, segment);
    case Service::kGather: return gather(request, segment, answer);
    case Service::kAtomic: return atomic(request, segment, answer);
  }
  return false;
}

}  // namespace nabe::rma
