#include "core/vis/vis.h"

#include "core/job/fail.h"
#include "core/rma/device_rma.h"
#include "core/rma/mover.h"
#include "core/rma/rma.h"
#include "core/rma/service.h"
#include "core/vis/cursor.h"

NABE_THREAD_LOCAL uint8_t nabe_notice_handler = 0;

namespace nabe::vis {
namespace {

struct Notice {
  uint8_t handler;
  Bytes payload;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Bytes notice_payload;

// Small enough for one TCP segment on loopback, with its headers.
constexpr size_t kPacket = size_t{60} << 10;
constexpr size_t kLeastDirect = size_t{16} << 10;

template <class Shape>
class Pipeline {
 public:
  // Pieces of `least_direct` bytes or more are not packed.
  Pipeline(Direction direction, const Target& target, size_t least_direct, Checked<Shape>& remote,
           Shape& local, const Completion& completion, const am::SendOptions& options)
      : direction_(direction),
        target_(target),
        least_direct_(least_direct),
        remote_(remote),
        local_(local),
        completion_(completion),
        options_(options) {}

  bool run() {
    for (; remote_.more(); options_.immediate = false) {
      if (!local_.more()) fail_unequal(options_.call);
      const size_t common = std::min(remote_.piece_size(), local_.piece_size());
      if (!(common >= least_direct_ ? send_direct(common) : send_packed())) return false;
    }
    if (local_.more()) fail_unequal(options_.call);
    return true;
  }

 private:
  bool send_direct(size_t size) {
    auto* there = reinterpret_cast<void*>(remote_.take(size).address);
    auto* here = reinterpret_cast<void*>(local_.take(size).address);
    return direction_ == Direction::kPut
               ? rma::put(target_, there, here, size, completion_, options_)
               : rma::get(target_, here, there, size, *completion_.done, options_);
  }

  bool send_packed() {
    rma::RunList there;
    size_t size = 0;
    for (size_t used = 0;
         (used = size + there.bytes().size() + sizeof(rma::FullRun)) < kPacket && remote_.more();) {
      const Run run = remote_.take(kPacket - used);
      there.add(run);
      size += run.bytes();
    }
    const Bytes runs = there.bytes();
    if (direction_ == Direction::kPut) {
      data_.resize(size);
      if (!local_.read(data_.data(), size)) fail_unequal(options_.call);
      return rma::ask(target_, {data_, runs, bytes_of(uint64_t{runs.size()})},
                      {rma::Service::kScatter, 0, completion_.done}, options_);
    }
    rma::RunList here;
    if (!local_.walk(size, [&](const Run& run, size_t) { here.add(run); }))
      fail_unequal(options_.call);
    auto unpack = [here = std::move(here)](Bytes answer) {
      rma::unpack(here.bytes(), answer.data());
    };
    return rma::ask(target_, {runs},
                    {rma::Service::kGather, size, completion_.done, std::move(unpack)}, options_);
  }

  Direction direction_;
  const Target& target_;
  size_t least_direct_;
  Cursor<Checked<Shape>> remote_;
  Cursor<Shape> local_;
  const Completion& completion_;
  am::SendOptions options_;
  std::vector<std::byte> data_;
};

template <class Shape>
bool move(Direction direction, const Target& target, Shape& remote_shape, Shape& local,
          const Completion& completion, const am::SendOptions& options) {
  if (target.peer._mapped != 0) {
    copy_mapped(direction, target, remote_shape, local, options.call);
    return true;
  }
  SegmentView segment = directory.segment(target.peer._job_rank, target.endpoint);
  segment.local = nullptr;  // the pieces keep the peer's addresses
  Checked remote(remote_shape, target, segment, options.call);
  // The CPU cannot pack what is on a device.
  const size_t least_direct = rma::involves_device(target, segment) ? 0 : kLeastDirect;
  return Pipeline(direction, target, least_direct, remote, local, completion, options).run();
}

// The put counts as done once its data has landed and the notice has left.
void notify_when(const std::shared_ptr<Counter>& landed, const Peer& peer, const Notice& notice,
                 Counter& done, const char* call) {
  auto attempt = [landed, peer, handler = notice.handler, &done, call, attempts = am::Attempts(),
                  payload = std::vector(notice.payload.begin(), notice.payload.end())]() mutable {
    const auto send = [&] {
      return am::send(am::Channel::kReply, peer,
                      {handler, am::kMedium, 0, {}, payload.data(), payload.size()}, {call, true});
    };
    if (!idle(*landed) || !attempts.make(am::Channel::kReply, peer, call, send)) return false;
    done.fetch_sub(1, std::memory_order_release);
    return true;
  };
  ++done;
  if (!attempt()) defer(std::move(attempt));
}

template <Direction kDirection, class Mover>
void copy_listed(const Target& target, void* const* to, void* const* from, size_t count, Mover move,
                 const char* call) {
  const Peer peer = target.peer;
  constexpr bool kPuts = kDirection == Direction::kPut;
  for (size_t i = 0; i < count; ++i) {
    void* remote = kPuts ? to[i] : from[i];
    char* here = nullptr;
    if (!nabe_locate_in(&peer, remote, move.size(), &here))
      directory.fail_range(target, remote, move.size(), call);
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
bool transfer(Direction direction, const Target& target, Shape& remote, Shape& local,
              const Completion& completion, const am::SendOptions& options) {
  if (nabe_notice_handler == 0) [[likely]]
    return move(direction, target, remote, local, completion, options);
  if (direction == Direction::kGet)
    fail(options.call, "a peer completion handler is armed, and only puts have one");
  const Notice notice = {std::exchange(nabe_notice_handler, 0), notice_payload};
  await_room_to_defer({options.call, target.peer._job_rank});
  const auto landed = std::make_shared<Counter>(0);
  move(direction, target, remote, local, {landed.get(), completion.local}, {options.call});
  notify_when(landed, target.peer, notice, *completion.done, options.call);
  return true;
}

template bool transfer(Direction, const Target&, VectorShape&, VectorShape&, const Completion&,
                       const am::SendOptions&);
template bool transfer(Direction, const Target&, IndexedShape&, IndexedShape&, const Completion&,
                       const am::SendOptions&);
template bool transfer(Direction, const Target&, StridedShape&, StridedShape&, const Completion&,
                       const am::SendOptions&);

void fail_unequal(const char* call) {
  fail(call, "the source and the destination describe different numbers of bytes");
}

void notify_after_next_put(uint8_t handler, Bytes payload, const char* call) {
  if (handler != 0 && payload.size() > kMaxNotice) {
    fail(call, "a payload of %zu bytes is over the limit of %zu", payload.size(), kMaxNotice);
  }
  nabe_notice_handler = handler;
  notice_payload = payload;
}

}  // namespace nabe::vis
