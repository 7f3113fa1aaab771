#include "core/rma/rma.h"

#include "core/rma/device_rma.h"
#include "core/rma/service.h"

namespace nabe::rma {
namespace {

constexpr size_t kMostShared = 4096;
// Up to here, copying a source is quicker than waiting until it has been sent.
constexpr size_t kMostCopied = size_t{64} << 10;

bool by_request(const Target& target, const SegmentView& segment, size_t size) {
  return is_neighbour(target.peer) || !link::is_exposed(segment.key) ||
         (size <= kMostShared && link::the_link->in_burst(target.peer._job_rank));
}

link::Place place_of(const Target& target, const SegmentView& segment, const void* address) {
  return {target.peer._job_rank, segment.key, reinterpret_cast<uintptr_t>(address) - segment.base};
}

}  // namespace

bool put(const Target& target, void* to, const void* from, size_t size,
         const Completion& completion, const am::SendOptions& options) {
  if (size == 0) return true;
  const SegmentView segment = directory.require(target, to, size, options.call);
  const link::Place place = place_of(target, segment, to);
  const Reason reason = {options.call, place.rank};
  if (involves_device(target, segment)) [[unlikely]]
    return start({true, target, to, from, size}, completion, reason, options.immediate);
  Bytes data(static_cast<const std::byte*>(from), size);
  if (segment.local) {
    nabe_copy(segment.local + place.offset, from, size);
    std::atomic_thread_fence(std::memory_order_release);
    return true;
  }
  if (by_request(target, segment, size))
    return ask_to_write(target, to, data, *completion.done, reason, options.immediate);

  Counter sent = 0;
  auto transfer = std::make_unique<link::Transfer>();
  transfer->done = completion.done;
  if ((completion.local_now || completion.local) && size <= kMostCopied) {
    transfer->copy.assign(data.begin(), data.end());
    data = transfer->copy;
  } else {
    transfer->local = completion.local_now ? &sent : completion.local;
  }
  if (!am::with_room(reason, options.immediate,
                     [&] { return link::the_link->try_write(place, data, transfer); })) {
    return false;
  }
  engine.wait_until(reason, [&] { return idle(sent); });
  return true;
}

bool get(const Target& target, void* to, const void* from, size_t size, Counter& done,
         const am::SendOptions& options) {
  if (size == 0) return true;
  const SegmentView segment = directory.require(target, from, size, options.call);
  const link::Place place = place_of(target, segment, from);
  const Reason reason = {options.call, place.rank};
  if (involves_device(target, segment)) [[unlikely]]
    return start({false, target, from, to, size}, {&done}, reason, options.immediate);
  auto* data = static_cast<std::byte*>(to);
  if (segment.local) {
    nabe_copy(to, segment.local + place.offset, size);
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
  }
  if (by_request(target, segment, size))
    return ask_to_read(target, from, {data, size}, done, reason, options.immediate);
  auto transfer = std::make_unique<link::Transfer>();
  transfer->done = &done;
  return am::with_room(reason, options.immediate,
                       [&] { return link::the_link->try_read(place, {data, size}, transfer); });
}

}  // namespace nabe::rma
