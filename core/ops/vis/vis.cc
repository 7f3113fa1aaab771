#include "core/ops/vis/vis.h"

#include "core/ops/rma/mover.h"

namespace nabe::vis {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Bytes notice_payload;

// Small enough for one TCP segment on loopback, with its headers.
constexpr size_t kPacket = size_t{60} << 10;
constexpr size_t kLeastDirect = size_t{16} << 10;

template <Direction kDirection, class Mover>
void copy_listed(const Target& target, void* const* to, void* const* from, size_t count, Mover move,
                 const char* call) {
  const Peer peer = target.peer;
  constexpr bool kPuts = kDirection == Direction::kPut;
  for (size_t i = 0; i < count; ++i) {
    void* remote = kPuts ? to[i] : from[i];
    char* here = nullptr;
    if (!nabe_locate_in(&peer, remote, move.size(), &here))
      fail_range(target, {peer._base, peer._mapped}, remote, move.size(), call);
    move(kPuts ? here : to[i], kPuts ? from[i] : here);
  }
}

}  // namespace

void copy_mapped(Direction direction, const Target& target, void* const* to, void* const* from,
                 size_t count, size_t size, const char* call) {
  rma::with_mover(size, [&](auto move) {
    direction == Direction::kPut
        ? copy_listed<Direction::kPut>(target, to, from, count, move, call)
        : copy_listed<Direction::kGet>(target, to, from, count, move, call);
  });
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

template <class Shape>
bool Transfers::send_packed(Direction direction, const Target& target,
                            Cursor<Checked<Shape>>& remote, Cursor<Shape>& local, Counter& done,
                            const SendOptions& options) {
  rma::RunList there;
  size_t size = 0;
  for (size_t used = 0;
       (used = size + there.bytes().size() + sizeof(rma::FullRun)) < kPacket && remote.more();) {
    const Run run = remote.take(kPacket - used);
    there.add(run);
    size += run.bytes();
  }
  const Bytes runs = there.bytes();
  if (direction == Direction::kPut) {
    const auto data = std::make_unique_for_overwrite<std::byte[]>(size);
    if (!local.read(data.get(), size)) fail_unequal(options.call);
    return operations_.ask(target, {{data.get(), size}, runs, bytes_of(uint64_t{runs.size()})},
                           {rma::Service::kScatter, 0, &done}, options);
  }
  rma::RunList here;
  if (!local.walk(size, [&](const Run& run, size_t) { here.add(run); })) fail_unequal(options.call);
  auto unpack = [here = std::move(here)](Bytes answer) {
    rma::unpack(here.bytes(), answer.data());
  };
  return operations_.ask(target, {runs}, {rma::Service::kGather, size, &done, std::move(unpack)},
                         options);
}

template <class Shape>
bool Transfers::move(Direction direction, const Target& target, Shape& remote_shape,
                     Shape& local_shape, const Completion& completion, SendOptions options) {
  if (target.peer._mapped != 0) {
    copy_mapped(direction, target, remote_shape, local_shape, options.call);
    return true;
  }
  SegmentView segment = directory_.segment(target.peer._job_rank, target.endpoint);
  segment.local = nullptr;  // the pieces keep the peer's addresses
  Checked checked(remote_shape, target, segment, options.call);
  Cursor remote(checked);
  Cursor local(local_shape);
  // The CPU cannot pack what is on a device.
  const size_t least_direct = rma_.involves_device(target, segment) ? 0 : kLeastDirect;
  const Reason reason = {options.call, target.peer._job_rank};
  const auto send_direct = [&](size_t size) {
    auto* there = reinterpret_cast<void*>(remote.take(size).address);
    auto* here = reinterpret_cast<void*>(local.take(size).address);
    return direction == Direction::kPut
               ? rma_.put(target, there, here, size, completion, reason, options.immediate)
               : rma_.get(target, here, there, size, *completion.done, reason, options.immediate);
  };
  for (; remote.more(); options.immediate = false) {
    if (!local.more()) fail_unequal(options.call);
    const size_t common = std::min(remote.piece_size(), local.piece_size());
    if (!(common >= least_direct
              ? send_direct(common)
              : send_packed(direction, target, remote, local, *completion.done, options)))
      return false;
  }
  if (local.more()) fail_unequal(options.call);
  return true;
}

template <class Shape>
bool Transfers::start(Direction direction, const Target& target, Shape& remote, Shape& local,
                      const Completion& completion, const SendOptions& options) {
  const uint8_t handler = std::exchange(nabe_thread._notice_handler, 0);
  if (handler == 0) [[likely]]
    return move(direction, target, remote, local, completion, options);
  const char* call = options.call;
  if (direction == Direction::kGet)
    fail(call, "a peer completion handler is armed, and only puts have one");
  std::vector payload(notice_payload.begin(), notice_payload.end());
  deferred_.await_room({call, target.peer._job_rank});
  const auto landed = std::make_shared<Counter>(0);
  move(direction, target, remote, local, {landed.get(), completion.local}, {call});

  // The put counts as done once its data has landed and the notice has left.
  auto notify = [this, landed, peer = target.peer, handler, done = completion.done, call,
                 attempts = uint64_t{0}, payload = std::move(payload)]() mutable {
    const auto send = [&] {
      return messenger_.send(Channel::kReply, peer,
                             {handler, am::kMedium, 0, {}, payload.data(), payload.size()},
                             {call, true});
    };
    if (!idle(*landed) || !messenger_.try_again(Channel::kReply, peer, call, attempts, send))
      return false;
    lower(done);
    return true;
  };
  raise(completion.done);
  if (!notify()) deferred_.add(std::move(notify));
  return true;
}

template bool Transfers::start(Direction, const Target&, VectorShape&, VectorShape&,
                               const Completion&, const SendOptions&);
template bool Transfers::start(Direction, const Target&, IndexedShape&, IndexedShape&,
                               const Completion&, const SendOptions&);
template bool Transfers::start(Direction, const Target&, StridedShape&, StridedShape&,
                               const Completion&, const SendOptions&);

void fail_unequal(const char* call) {
  fail(call, "the source and the destination describe different numbers of bytes");
}

void notify_after_next_put(uint8_t handler, Bytes payload, const char* call) {
  if (handler != 0 && payload.size() > kMaxNotice) {
    fail(call, "a payload of %zu bytes is over the limit of %zu", payload.size(), kMaxNotice);
  }
  nabe_thread._notice_handler = handler;
  notice_payload = payload;
}

}  // namespace nabe::vis
