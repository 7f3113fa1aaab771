// Non-contiguous put and get. A mapped segment is copied run by run; otherwise small pieces are
// packed into a pipeline of packets and large ones go by RMA. Shapes are consumed before return.
#pragma once

#include "core/ops/am/messenger.h"
#include "core/ops/vis/cursor.h"
#include "core/ops/vis/shapes.h"

namespace nabe::vis {

enum class Direction { kPut, kGet };

// A peer's shape, checked against its segment and, if that is mapped, moved to where it is here.
template <class Shape>
class Checked {
 public:
  Checked(const Shape& shape, const Target& target, const SegmentView& segment, const char* call)
      : shape_(shape),
        target_(target),
        call_(call),
        base_(segment.base),
        size_(segment.size),
        device_api_(segment.device_api),
        shift_(segment.local ? reinterpret_cast<uintptr_t>(segment.local) - segment.base : 0) {}

  [[gnu::always_inline]] bool next(Run& run) {
    if (!shape_.next(run)) return false;
    const rma::Extent span = rma::extent(run);
    if (!SegmentView{base_, size_}.holds(span.start, span.size) && run.size != 0) [[unlikely]] {
      fail_range(target_, {base_, size_, {}, nullptr, device_api_},
                 reinterpret_cast<void*>(span.start), span.size, call_);
    }
    run.address += shift_;
    return true;
  }

 private:
  Shape shape_;
  const Target& target_;
  const char* call_;
  uintptr_t base_;
  uintptr_t size_;
  uint64_t device_api_;
  uintptr_t shift_;
};

[[noreturn]] void fail_unequal(const char* call);

// Whether copy_mapped() is all that a transfer needs.
inline bool is_plain_copy(const Target& target) {
  return target.peer._mapped != 0 && nabe_thread._notice_handler == 0;
}

template <class Shape>
[[gnu::always_inline]] inline void copy_mapped(Direction direction, const Target& target,
                                               const Shape& remote_shape, const Shape& local,
                                               const char* call) {
  const Peer& peer = target.peer;
  const Checked remote(
      remote_shape, target,
      {peer._base, peer._mapped, {}, reinterpret_cast<std::byte*>(peer._base + peer._shift)}, call);
  if (!(direction == Direction::kPut ? copy_between(remote, local) : copy_between(local, remote)))
    fail_unequal(call);
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

// Likewise, for two lists of `count` addresses, each of `size` bytes.
void copy_mapped(Direction direction, const Target& target, void* const* to, void* const* from,
                 size_t count, size_t size, const char* call);

// The transfers that are no plain copy.
class Transfers {
 public:
  Transfers(const Directory& directory, DeferredWork& deferred, rma::RemoteOperations& operations,
            rma::Rma& rma, am::Messenger& messenger)
      : directory_(directory),
        deferred_(deferred),
        operations_(operations),
        rma_(rma),
        messenger_(messenger) {}

  // For the three shapes. Returns false only if it was immediate and found no room.
  template <class Shape>
  bool start(Direction direction, const Target& target, Shape& remote, Shape& local,
             const Completion& completion, const SendOptions& options);

 private:
  template <class Shape>
  bool move(Direction direction, const Target& target, Shape& remote_shape, Shape& local_shape,
            const Completion& completion, SendOptions options);
  template <class Shape>
  bool send_packed(Direction direction, const Target& target, Cursor<Checked<Shape>>& remote,
                   Cursor<Shape>& local, Counter& done, const SendOptions& options);

  const Directory& directory_;
  DeferredWork& deferred_;
  rma::RemoteOperations& operations_;
  rma::Rma& rma_;
  am::Messenger& messenger_;
};

inline constexpr size_t kMaxNotice = 127;

// Has this thread's next put followed by a Medium reply to `handler`; zero cancels that.
void notify_after_next_put(uint8_t handler, Bytes payload, const char* call);

}  // namespace nabe::vis
