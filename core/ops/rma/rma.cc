#include "core/ops/rma/rma.h"

namespace nabe::rma {
namespace {

// Up to here, copying a source is quicker than waiting until it has been sent.
constexpr size_t kMostCopied = size_t{64} << 10;

bool suits_card(const FarEnd& far, size_t size) {
  return far.card && !far.card->prefers_packets(far.peer._job_rank, size);
}

}  // namespace

FarEnd Rma::far_end(bool is_put, const Target& target, const void* address, size_t size,
                    const Reason& reason) {
  const SegmentView segment = directory_.require(target, address, size, reason.call);
  return {is_put,
          target.peer,
          target.endpoint,
          segment,
          reinterpret_cast<uintptr_t>(address),
          transports_.to(target.peer).rdma_for(segment.key),
          reason};
}

void Rma::use_own_network(FarEnd& far, uint32_t local_endpoint) {
  if (local_endpoint == 0 || !far.card) return;
  if (Rdma* own = transports_.to(far.peer).rdma_of(local_endpoint)) far.card = own;
}

bool Rma::by_card(const FarEnd& far, Local local, const Completion& completion, bool immediate) {
  return engine_.with_room(far.reason, immediate, [&] {
    return try_card(*far.card, far.is_put, far.place(), local, completion);
  });
}

bool Rma::by_peer(const FarEnd& far, Local local, Counter& done, bool immediate) {
  auto* remote = reinterpret_cast<void*>(far.address);
  return far.is_put ? operations_.write(far.target(), remote, local, done, far.reason, immediate)
                    : operations_.read(far.target(), remote, local, done, far.reason, immediate);
}

bool Rma::put(const Target& target, void* to, const void* from, size_t size,
              const Completion& completion, const Reason& reason, bool immediate) {
  if (size == 0) return true;
  FarEnd far = far_end(true, target, to, size, reason);
  Local data(static_cast<std::byte*>(const_cast<void*>(from)), size);
  if (involves_device(target, far.segment)) [[unlikely]]
    return with_device(far, data, target.local_endpoint, completion, immediate);
  if (far.segment.local) {
    nabe_copy(far.segment.local + far.place().offset, from, size);
    std::atomic_thread_fence(std::memory_order_release);
    return true;
  }
  use_own_network(far, target.local_endpoint);
  if (!suits_card(far, size)) return by_peer(far, data, *completion.done, immediate);

  Counter sent = 0;
  auto transfer = std::make_unique<Transfer>(Transfer{completion.done});
  if ((completion.local_now || completion.local) && size <= kMostCopied) {
    transfer->copy.assign(data.begin(), data.end());
    data = transfer->copy;
  } else {
    transfer->local = completion.local_now ? &sent : completion.local;
  }
  if (!engine_.with_room(reason, immediate,
                         [&] { return far.card->try_write(far.place(), data, transfer); }))
    return false;
  engine_.wait_until(reason, [&] { return idle(sent); });
  return true;
}

bool Rma::get(const Target& target, void* to, const void* from, size_t size, Counter& done,
              const Reason& reason, bool immediate) {
  if (size == 0) return true;
  FarEnd far = far_end(false, target, from, size, reason);
  const Local data(static_cast<std::byte*>(to), size);
  if (involves_device(target, far.segment)) [[unlikely]]
    return with_device(far, data, target.local_endpoint, {&done}, immediate);
  if (far.segment.local) {
    nabe_copy(to, far.segment.local + far.place().offset, size);
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
  }
  use_own_network(far, target.local_endpoint);
  return suits_card(far, size) ? by_card(far, data, {&done}, immediate)
                               : by_peer(far, data, done, immediate);
}

bool Rma::apply(const Target& target, const AtomicRequest& request, void* result, size_t size,
                Counter& done, const SendOptions& options) {
  directory_.require(target, reinterpret_cast<void*>(request.address), size, options.call);
  RemoteOperation operation = {Service::kAtomic, sizeof(uint64_t), &done};
  if (result) operation.take = [result, size](Bytes old) { std::memcpy(result, old.data(), size); };
  return operations_.ask(target, {bytes_of(request)}, std::move(operation), options);
}

}  // namespace nabe::rma
