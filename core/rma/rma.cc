#include "core/rma/rma.h"

#include "core/rma/service.h"

namespace nabe::rma {
namespace {

constexpr size_t kMostShared = 4096;
// Up to here, copying a source is quicker than waiting until it has been sent.
constexpr size_t kMostCopied = size_t{64} << 10;
constexpr size_t kMostPerErrand = kMaxService - sizeof(FullRun) - sizeof(uint64_t);

bool by_errand(const Target& target, size_t size) {
  return is_neighbour(target.peer) ||
         (size <= kMostShared && link::the_link->in_burst(target.peer._job_rank));
}

// Calls send(offset, run, options) for each piece. Only the first may be refused.
template <class Send>
bool in_pieces(const void* remote, size_t size, am::SendOptions options, Send&& send) {
  for (size_t at = 0; at < size; at += kMostPerErrand, options.immediate = false) {
    const Run run = {reinterpret_cast<uintptr_t>(remote) + at, 0,
                     std::min(size - at, kMostPerErrand), 1};
    if (!send(at, run, options)) return false;
  }
  return true;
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
  Bytes data(static_cast<const std::byte*>(from), size);
  if (segment.local) {
    nabe_copy(segment.local + place.offset, from, size);
    std::atomic_thread_fence(std::memory_order_release);
    return true;
  }
  if (by_errand(target, size)) {
    return in_pieces(to, size, options, [&](size_t at, const Run& run, const am::SendOptions& how) {
      return ask(
          target,
          {data.subspan(at, run.size), bytes_of(FullRun(run)), bytes_of(uint64_t{sizeof(FullRun)})},
          {Service::kScatter, 0, completion.done}, how);
    });
  }

  Counter sent = 0;
  auto transfer = std::make_unique<link::Transfer>();
  transfer->done = completion.done;
  if ((completion.local_now || completion.local) && size <= kMostCopied) {
    transfer->copy.assign(data.begin(), data.end());
    data = transfer->copy;
  } else {
    transfer->local = completion.local_now ? &sent : completion.local;
  }
  if (!am::with_room(am::Channel::kRequest, target.peer, options,
                     [&] { return link::the_link->try_write(place, data, transfer); })) {
    return false;
  }
  engine.wait_until({options.call, place.rank}, [&] { return idle(sent); });
  return true;
}

bool get(const Target& target, void* to, const void* from, size_t size, Counter& done,
         const am::SendOptions& options) {
  if (size == 0) return true;
  const SegmentView segment = directory.require(target, from, size, options.call);
  const link::Place place = place_of(target, segment, from);
  auto* data = static_cast<std::byte*>(to);
  if (segment.local) {
    nabe_copy(to, segment.local + place.offset, size);
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
  }
  if (by_errand(target, size)) {
    return in_pieces(from, size, options,
                     [&](size_t at, const Run& run, const am::SendOptions& how) {
                       const auto take = [out = data + at](Bytes answer) { store(out, answer); };
                       return ask(target, {bytes_of(FullRun(run))},
                                  {Service::kGather, run.size, &done, take}, how);
                     });
  }
  auto transfer = std::make_unique<link::Transfer>();
  transfer->done = &done;
  return am::with_room(am::Channel::kRequest, target.peer, options,
                       [&] { return link::the_link->try_read(place, {data, size}, transfer); });
}

}  // namespace nabe::rma
