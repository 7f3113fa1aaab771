#include "core/rma/servers.h"

#include <nabe/abi_atomic.h>

#include <optional>

namespace nabe::rma {
namespace {

// Their total size, if all lie in the segment.
[[gnu::flatten]] std::optional<size_t> check_runs(Bytes runs, const SegmentView& segment) {
  size_t total = 0;
  bool fit = true;
  const bool whole = for_each_run(runs, [&](const Run& run) {
    const Extent span = extent(run);
    fit = fit && run.size - 1 < kMaxService && run.count - 1 < kMaxService &&
          (total += run.bytes()) <= kMaxService && segment.holds(span.start, span.size);
  });
  return whole && fit ? std::optional(total) : std::nullopt;
}

bool scatter(Bytes request, const SegmentView& segment) {
  if (request.size() < sizeof(uint64_t)) return false;
  const auto list_size = load<uint64_t>(request.last(sizeof(uint64_t)).data());
  request = request.first(request.size() - sizeof list_size);
  if (list_size > request.size()) return false;
  const Bytes runs = request.last(list_size);
  if (check_runs(runs, segment) != request.size() - runs.size()) return false;
  unpack(runs, request.data());
  return true;
}

bool gather(Bytes runs, const SegmentView& segment, std::vector<std::byte>& answer) {
  const std::optional<size_t> total = check_runs(runs, segment);
  if (!total) return false;
  answer.resize(*total);
  pack(runs, answer.data());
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
