#include "core/ops/rma/servers.h"

#include <nabe/abi_atomic.h>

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

// Calls visit(address, offset, size) for each piece; the offset is among all of them, back to back.
template <class Visit>
void for_each_piece(Bytes runs, Visit&& visit) {
  size_t offset = 0;
  for_each_run(runs, [&](Run run) {
    for (; run.count != 0; --run.count, run.address += run.stride, offset += run.size)
      visit(reinterpret_cast<void*>(run.address), offset, run.size);
  });
}

bool scatter(Bytes request, const SegmentView& segment, const DeviceCopy& device_copy) {
  if (request.size() < sizeof(uint64_t)) return false;
  const auto list_size = load<uint64_t>(request.last(sizeof(uint64_t)).data());
  request = request.first(request.size() - sizeof list_size);
  if (list_size > request.size()) return false;
  const Bytes runs = request.last(list_size);
  if (check_runs(runs, segment) != request.size() - runs.size()) return false;
  if (device_copy) {
    for_each_piece(runs,
                   [&](void* to, size_t at, size_t size) { device_copy(to, &request[at], size); });
  } else {
    unpack(runs, request.data());
  }
  return true;
}

bool gather(Bytes runs, const SegmentView& segment, std::vector<std::byte>& answer,
            const DeviceCopy& device_copy) {
  const std::optional<size_t> total = check_runs(runs, segment);
  if (!total) return false;
  answer.resize(*total);
  if (device_copy) {
    for_each_piece(
        runs, [&](void* from, size_t at, size_t size) { device_copy(&answer[at], from, size); });
  } else {
    pack(runs, answer.data());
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
           std::vector<std::byte>& answer, const DeviceCopy& device_copy) {
  switch (service) {
    case Service::kScatter: return scatter(request, segment, device_copy);
    case Service::kGather: return gather(request, segment, answer, device_copy);
    case Service::kAtomic: return !device_copy && atomic(request, segment, answer);
    default: return false;
  }
}

std::optional<RelayRequest> check_relay(Bytes request, const SegmentView& segment) {
  if (request.size() != sizeof(RelayRequest)) return std::nullopt;
  const auto relay = load<RelayRequest>(request.data());
  if (relay.size == 0 || relay.piece_size == 0 || !segment.holds(relay.address, relay.size))
    return std::nullopt;
  return relay;
}

}  // namespace nabe::rma
