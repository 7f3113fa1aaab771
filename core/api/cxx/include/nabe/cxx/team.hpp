// Teams and their collectives. Every member makes the same calls on a team in the same order.
// A root is a rank in the team. A call that returns an Event uses its buffers until then.
#pragma once

#include <cstring>
#include <functional>
#include <vector>

#include "event.hpp"
#include "job.hpp"

namespace nabe::inline v0 {

// For reductions, beside std::plus and its like.
struct Min {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return b < a ? b : a;
  }
};
struct Max {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return a < b ? b : a;
  }
};

// It is associative, and is applied in rank order. It has no state, so a lambda captures nothing.
template <class Op, class T>
concept Reduction = std::is_empty_v<Op> && std::is_invocable_r_v<T, Op, const T&, const T&>;

namespace detail {

template <class Op, template <class> class Standard, class T>
constexpr bool kIs = std::is_same_v<Op, Standard<void>> || std::is_same_v<Op, Standard<T>>;

// The library's vectorised kernels serve where they can.
template <class T, class Op>
constexpr gex_OP_t op_of() {
  if (!Number<T>) return GEX_OP_USER_NC;
  if (kIs<Op, std::plus, T>) return GEX_OP_ADD;
  if (kIs<Op, std::multiplies, T>) return GEX_OP_MULT;
  if (kIs<Op, std::bit_and, T>) return GEX_OP_AND;
  if (kIs<Op, std::bit_or, T>) return GEX_OP_OR;
  if (kIs<Op, std::bit_xor, T>) return GEX_OP_XOR;
  if (std::is_same_v<Op, Min>) return GEX_OP_MIN;
  if (std::is_same_v<Op, Max>) return GEX_OP_MAX;
  return GEX_OP_USER_NC;
}

template <class T, class Op>
void combine(const void* left, void* right, size_t count, const void* /*data*/) noexcept {
  for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
    std::byte* out = static_cast<std::byte*>(right) + at;
    const auto result =
        static_cast<T>(Op{}(load<T>(static_cast<const std::byte*>(left) + at), load<T>(out)));
    std::memcpy(out, &result, sizeof result);
  }
}

}  // namespace detail

class OwnedTeam;

// A handle, cheap to copy. As a range it gives its members' job ranks, in team order.
class Team {
 public:
  class Iterator {
   public:
    using value_type = Rank;
    using difference_type = std::ptrdiff_t;
    using iterator_concept = std::forward_iterator_tag;

    Iterator() = default;
    explicit Iterator(const nabe_peer_t* peer) : peer_(peer) {}
    const Rank& operator*() const { return peer_->_job_rank; }
    Iterator& operator++() { return *this = Iterator(peer_ + 1); }
    Iterator operator++(int) { return Iterator(peer_++); }
    bool operator==(const Iterator&) const = default;

   private:
    const nabe_peer_t* peer_ = nullptr;
  };

  explicit Team(gex_TM_t handle) : handle_(handle) {}
  gex_TM_t handle() const { return handle_; }

  Rank rank() const { return gex_TM_QueryRank(handle_); }
  Rank size() const { return gex_TM_QuerySize(handle_); }
  Rank operator[](Rank member) const { return gex_TM_TranslateRankToJobrank(handle_, member); }
  Iterator begin() const { return at(0); }
  Iterator end() const { return at(size()); }

  // Members with the same color, which is not negative, form a team in the order of their keys.
  [[nodiscard]] OwnedTeam split(int color, int key = 0) const;
  [[nodiscard]] OwnedTeam split_by_neighborhood() const;

  void barrier() const { barrier_async().wait(); }

  template <Plain T>
  [[nodiscard]] T broadcast(T value, Rank root) const {
    broadcast_async(std::span(&value, 1), root).wait();
    return value;
  }

  template <Plain T, Reduction<T> Op = std::plus<>>
  [[nodiscard]] T all_reduce(T value, Op op = {}) const {
    all_reduce_async(std::span(&value, 1), op).wait();
    return value;
  }

  template <Plain T>
  [[nodiscard]] std::vector<T> all_gather(const T& value) const {
    std::vector<T> all(size(), value);
    all_gather_async(std::span(&value, 1), all).wait();
    return all;
  }

  // `values` has an equal block for each member, and the result has one from each.
  template <Buffer R>
  [[nodiscard]] auto all_to_all(const R& values) const {
    std::vector<std::ranges::range_value_t<R>> result(std::begin(values), std::end(values));
    all_to_all_async(values, result).wait();
    return result;
  }

  Event barrier_async() const { return Event(gex_Coll_BarrierNB(handle_, 0)); }

  // These three work in place, element by element.
  template <LastingBuffer R>
  Event broadcast_async(R&& values, Rank root) const {
    const std::span all(values);
    return Event(gex_Coll_BroadcastNB(handle_, root, all.data(), all.data(), all.size_bytes(), 0));
  }

  template <LastingBuffer R, class T = std::ranges::range_value_t<R>, Reduction<T> Op = std::plus<>>
  Event all_reduce_async(R&& values, Op /*op*/ = {}) const {
    const std::span<T> all(values);
    return Event(gex_Coll_ReduceToAllNB(handle_, all.data(), all.data(), 1U << detail::type_of<T>(),
                                        sizeof(T), all.size(), detail::op_of<T, Op>(),
                                        detail::combine<T, Op>, nullptr, 0));
  }

  // Only the root's values change.
  template <LastingBuffer R, class T = std::ranges::range_value_t<R>, Reduction<T> Op = std::plus<>>
  Event reduce_async(R&& values, Rank root, Op /*op*/ = {}) const {
    const std::span<T> all(values);
    return Event(gex_Coll_ReduceToOneNB(
        handle_, root, all.data(), all.data(), 1U << detail::type_of<T>(), sizeof(T), all.size(),
        detail::op_of<T, Op>(), detail::combine<T, Op>, nullptr, 0));
  }

  template <LastingBuffer From, LastingBuffer To>
  Event all_gather_async(From&& mine, To&& all) const {
    const std::span<const std::ranges::range_value_t<To>> from(mine);
    if (std::size(all) != from.size() * size()) {
      nabe_cxx_fail("nabe::Team::all_gather",
                    "%u members give %zu elements each, but the result has %zu", size(),
                    from.size(), std::size(all));
    }
    return Event(nabe_all_gather(handle_, std::data(all), from.data(), from.size_bytes()));
  }

  template <LastingBuffer From, LastingBuffer To>
  Event all_to_all_async(From&& outgoing, To&& incoming) const {
    const std::span<const std::ranges::range_value_t<To>> from(outgoing);
    if (std::size(incoming) != from.size() || from.size() % size() != 0) {
      nabe_cxx_fail("nabe::Team::all_to_all",
                    "%zu elements go out and %zu come in; both must be the same multiple of the "
                    "%u members",
                    from.size(), std::size(incoming), size());
    }
    return Event(
        nabe_all_to_all(handle_, std::data(incoming), from.data(), from.size_bytes() / size()));
  }

 protected:
  gex_TM_t handle_;

 private:
  Iterator at(Rank member) const {
    nabe_check_team(handle_, "nabe::Team");
    return Iterator(handle_->_peers + member);
  }
};

// A team from a split. Destroying it is collective over its members.
class OwnedTeam : public Team {
 public:
  explicit OwnedTeam(gex_TM_t handle) : Team(handle) {}
  OwnedTeam(OwnedTeam&& other) noexcept : Team(std::exchange(other.handle_, nullptr)) {}
  OwnedTeam& operator=(OwnedTeam other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~OwnedTeam() {
    if (handle_ && scope_.ends_normally("a nabe::OwnedTeam")) gex_TM_Destroy(handle_, nullptr, 0);
  }

 private:
  detail::CollectiveScope scope_;
};

inline OwnedTeam Team::split(int color, int key) const {
  gex_TM_t team = nullptr;
  gex_TM_Split(&team, handle_, color, key, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  return OwnedTeam(team);
}

inline OwnedTeam Team::split_by_neighborhood() const {
  return split(static_cast<int>(neighborhood().front()));
}

// All ranks, in order.
inline Team world() { return Team(detail::world("nabe::world")); }

}  // namespace nabe::inline v0
