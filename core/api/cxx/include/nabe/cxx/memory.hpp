// Any rank's segment, as typed spans and elements. Every access is checked against its span, and
// on a neighbour is an inline load or store. A span or element may itself be sent to other ranks.
#pragma once

#include <atomic>
#include <functional>

#include "event.hpp"
#include "job.hpp"

namespace nabe::inline v0 {

// One element in a rank's segment.
template <Plain T>
class RemoteRef {
 public:
  RemoteRef() = default;
  // `address` is the owner's.
  RemoteRef(Rank rank, T* address) : address_(address), rank_(rank) {}
  Rank rank() const { return rank_; }
  T* address() const { return address_; }

  // The slow paths have their own copies, so that the fast ones keep the value in registers.
  void put(const T& value) const {
    if (nabe_try_put(nabe_world, rank_, address_, &value, sizeof(T))) return;
    const T copy = value;
    nabe_put(nabe_world, rank_, address_, &copy, sizeof(T), GEX_EVENT_DEFER, 0, NABE_BLOCKING);
  }
  [[nodiscard]] T get() const {
    std::array<std::byte, sizeof(T)> near;
    if (nabe_try_get(nabe_world, rank_, near.data(), address_, sizeof(T))) {
      return std::bit_cast<T>(near);
    }
    std::array<std::byte, sizeof(T)> far;
    nabe_get(nabe_world, rank_, far.data(), address_, sizeof(T), 0, NABE_BLOCKING);
    return std::bit_cast<T>(far);
  }

  // Atomics, as in std::atomic with acquire and release order. They are atomic with respect to each
  // other and to gex_AD_Op calls, from any rank.
  [[nodiscard]] T load() const
    requires Number<T>
  {
    return apply<GEX_OP_GET>();
  }
  void store(T value) const
    requires Number<T>
  {
    apply<GEX_OP_SET>(value);
  }
  T exchange(T value) const
    requires Number<T>
  {
    return apply<GEX_OP_SWAP>(value);
  }
  T fetch_add(T value) const
    requires Number<T>
  {
    return apply<GEX_OP_FADD>(value);
  }
  T fetch_sub(T value) const
    requires Number<T>
  {
    return apply<GEX_OP_FSUB>(value);
  }
  T fetch_min(T value) const
    requires Number<T>
  {
    return apply<GEX_OP_FMIN>(value);
  }
  T fetch_max(T value) const
    requires Number<T>
  {
    return apply<GEX_OP_FMAX>(value);
  }
  T fetch_and(T value) const
    requires Integer<T>
  {
    return apply<GEX_OP_FAND>(value);
  }
  T fetch_or(T value) const
    requires Integer<T>
  {
    return apply<GEX_OP_FOR>(value);
  }
  T fetch_xor(T value) const
    requires Integer<T>
  {
    return apply<GEX_OP_FXOR>(value);
  }
  // Floating-point numbers are compared by value.
  bool compare_exchange(T& expected, T desired) const
    requires Number<T>
  {
    const T wanted = std::exchange(expected, apply<GEX_OP_FCAS>(expected, desired));
    return std::equal_to<T>()(wanted, expected);
  }

 private:
  template <gex_OP_t kOp>
  T apply(T a = {}, T b = {}) const {
    constexpr nabe_type kType = detail::type_of<T>();
    std::atomic_thread_fence(std::memory_order_release);
    T old = {};
    char* here = nullptr;
    if (reinterpret_cast<uintptr_t>(address_) % sizeof(T) != 0 ||
        !nabe_locate(nabe_world, rank_, address_, sizeof(T), &here)) [[unlikely]] {
      const std::array operands = {a, b};
      T result = {};
      nabe_cxx_atomic(kType, kOp, rank_, address_, operands.data(), &result);
      old = result;
    } else if constexpr (kOp == GEX_OP_SET) {
      __atomic_store(reinterpret_cast<T*>(here), &a, __ATOMIC_RELAXED);
    } else {
#define NABE_APPLY(NAME, ...) \
  if constexpr (kType == NABE_##NAME) old = nabe_atomic_##NAME(here, std::countr_zero(kOp), a, b);
      NABE_EACH_TYPE(NABE_APPLY)
#undef NABE_APPLY
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    return old;
  }

  T* address_ = nullptr;
  Rank rank_ = 0;
};

// Consecutive elements in a rank's segment.
template <Plain T>
class RemoteSpan {
 public:
  RemoteSpan() = default;
  // `address` is the owner's.
  RemoteSpan(Rank rank, T* address, size_t size) : address_(address), size_(size), rank_(rank) {}
  Rank rank() const { return rank_; }
  T* address() const { return address_; }
  size_t size() const { return size_; }

  RemoteRef<T> operator[](size_t index) const {
    if (index >= size_) [[unlikely]]
      fail_range(index, 1, "nabe::RemoteSpan::operator[]", size_, rank_);
    return {rank_, address_ + index};
  }
  [[nodiscard]] RemoteSpan subspan(size_t offset, size_t count = std::dynamic_extent) const {
    if (count == std::dynamic_extent) count = offset < size_ ? size_ - offset : 0;
    check(offset, count, "nabe::RemoteSpan::subspan");
    return {rank_, address_ + offset, count};
  }

  // Whether its memory is mapped here, as this rank's and its neighbours' segments are.
  bool is_local() const {
    char* here = nullptr;
    return size_ == 0 || nabe_locate(nabe_world, rank_, address_, size_ * sizeof(T), &here);
  }
  // That memory itself. Order its use with a barrier, a message or an atomic.
  [[nodiscard]] std::span<T> local() const {
    char* here = nullptr;
    if (size_ != 0 && !nabe_locate(nabe_world, rank_, address_, size_ * sizeof(T), &here)) {
      nabe_cxx_fail("nabe::RemoteSpan::local",
                    "this span of rank %u is not mapped here; ask is_local(), or use put and get",
                    rank_);
    }
    return {reinterpret_cast<T*>(here), size_};
  }

  // Each moves as many elements as the buffer has, to or from the start of this span.
  void put(std::span<const T> from) const {
    check(0, from.size(), "nabe::RemoteSpan::put");
    gex_RMA_PutBlocking(nabe_world, rank_, address_, from.data(), from.size_bytes(), 0);
  }
  void get(std::span<T> to) const {
    check(0, to.size(), "nabe::RemoteSpan::get");
    gex_RMA_GetBlocking(nabe_world, to.data(), rank_, address_, to.size_bytes(), 0);
  }
  template <LastingBuffer R>
  Event put_async(R&& buffer) const {
    const std::span<const T> from(buffer);
    check(0, from.size(), "nabe::RemoteSpan::put_async");
    return Event(gex_RMA_PutNB(nabe_world, rank_, address_, from.data(), from.size_bytes(),
                               GEX_EVENT_DEFER, 0),
                 Event::Kind::kTransfer);
  }
  Event get_async(std::span<T> to) const {
    check(0, to.size(), "nabe::RemoteSpan::get_async");
    return Event(gex_RMA_GetNB(nabe_world, to.data(), rank_, address_, to.size_bytes(), 0),
                 Event::Kind::kTransfer);
  }

 private:
  void check(size_t offset, size_t count, const char* call) const {
    if (offset > size_ || count > size_ - offset) [[unlikely]]
      fail_range(offset, count, call, size_, rank_);
  }
  [[noreturn]] static void fail_range(size_t offset, size_t count, const char* call, size_t size,
                                      Rank rank) {
    nabe_cxx_fail(call, "[%zu, +%zu) is outside a span of %zu elements on rank %u", offset, count,
                  size, rank);
  }

  T* address_ = nullptr;
  size_t size_ = 0;
  Rank rank_ = 0;
};

// The whole of a rank's segment, which starts as zeros. It does not communicate.
template <Plain T = std::byte>
[[nodiscard]] RemoteSpan<T> segment(Rank owner = rank()) {
  void* address = nullptr;
  uintptr_t bytes = 0;
  gex_Segment_QueryBound(detail::world("nabe::segment"), owner, &address, nullptr, &bytes);
  return {owner, static_cast<T*>(address), bytes / sizeof(T)};
}

}  // namespace nabe::inline v0
