// Put and get, contiguous or not, where the inline paths do not apply.

#include <gasnet_vis.h>

#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

static_assert(GEX_VIS_MAX_PEERCOMPLETION == vis::kMaxNotice &&
              sizeof(gex_Memvec_t) == sizeof(vis::Piece));

// A family's names, by nabe_mode.
using Names = std::array<const char*, 3>;
#define NABE_NAMES(before, after) \
  Names { before "Blocking" after, before "NB" after, before "NBI" after }

// Calls start(target, completion, options).
template <class Start>
gex_Event_t transfer(gex_TM_t tm, Rank rank, nabe_mode mode, Part part, gex_Event_t* lc,
                     gex_Flags_t flags, const char* call, Start&& start) {
  enter(call);
  const Target target = Team::target(tm, rank, call);
  return complete(mode, part, lc, {call, target.peer._job_rank}, [&](const Completion& completion) {
    return start(target, completion, SendOptions{call, immediate(flags)});
  });
}

// Where the local bytes are. A value is in host memory, whatever the local endpoint is bound to.
enum class Local { kAddress, kValue };

Target as_seen_from(Local local, const Target& target) {
  return {target.peer, target.endpoint, local == Local::kValue ? 0 : target.local_endpoint};
}

gex_Event_t put(gex_TM_t tm, Rank rank, void* to, const void* from, size_t bytes, gex_Event_t* lc,
                gex_Flags_t flags, nabe_mode mode, Local local, const char* call) {
  return transfer(tm, rank, mode, Part::kPut, lc, flags, call,
                  [&](auto& target, auto& completion, auto options) {
                    return context().rma.put(as_seen_from(local, target), to, from, bytes,
                                             completion, {call, target.peer._job_rank},
                                             options.immediate);
                  });
}

gex_Event_t get(gex_TM_t tm, Rank rank, void* to, const void* from, size_t bytes, gex_Flags_t flags,
                nabe_mode mode, Local local, const char* call) {
  return transfer(tm, rank, mode, Part::kGet, nullptr, flags, call,
                  [&](auto& target, auto& completion, auto options) {
                    return context().rma.get(as_seen_from(local, target), to, from, bytes,
                                             *completion.done, {call, target.peer._job_rank},
                                             options.immediate);
                  });
}

template <class Shape>
[[gnu::noinline]] gex_Event_t move_far(vis::Direction direction, nabe_mode mode, gex_Flags_t flags,
                                       gex_TM_t tm, Rank rank, Shape remote, Shape local,
                                       const char* call) {
  gex_Event_t* lc = flags & GEX_FLAG_ENABLE_LEAF_LC ? GEX_EVENT_GROUP : GEX_EVENT_DEFER;
  return transfer(tm, rank, mode, direction == vis::Direction::kPut ? Part::kPut : Part::kGet, lc,
                  flags, call, [&](auto& target, auto& completion, auto options) {
                    return context().vis.start(direction, target, remote, local, completion,
                                               options);
                  });
}

template <class Shape>
[[gnu::always_inline]] inline gex_Event_t move_near(bool is_put, const Target& target,
                                                    const Shape& to, const Shape& from,
                                                    const char* call) {
  if (is_put) {
    vis::copy_mapped(vis::Direction::kPut, target, to, from, call);
  } else {
    vis::copy_mapped(vis::Direction::kGet, target, from, to, call);
  }
  return GEX_EVENT_INVALID;
}

template <class Shape>
[[gnu::always_inline]] inline gex_Event_t move(bool is_put, nabe_mode mode, gex_Flags_t flags,
                                               gex_TM_t tm, Rank rank, const Shape& to,
                                               const Shape& from, const char* call) {
  using enum vis::Direction;
  const Target target = Team::target(tm, rank, call);
  if (vis::is_plain_copy(target)) return move_near(is_put, target, to, from, call);
  return is_put ? move_far(kPut, mode, flags, tm, rank, to, from, call)
                : move_far(kGet, mode, flags, tm, rank, from, to, call);
}

[[gnu::noinline]] gex_Event_t move_lattice(bool is_put, nabe_mode mode, gex_Flags_t flags,
                                           gex_TM_t tm, Rank rank, void* to, void* from,
                                           const vis::Lattice& lattice, const char* call) {
  // With nothing to move the peer may be anything, unless it is to be notified.
  if (lattice.element() == 0 && (!tm || rank >= tm->_size)) return GEX_EVENT_INVALID;
  std::array<vis::StridedShape::Position, 2> positions;
  return move(is_put, mode, flags, tm, rank,
              vis::StridedShape(lattice, vis::Lattice::kTo, to, positions[0]),
              vis::StridedShape(lattice, vis::Lattice::kFrom, from, positions[1]), call);
}

}  // namespace

void gex::check_value_size(size_t bytes, const char* call) {
  if (bytes > sizeof(gex_RMA_Value_t)) fail(call, "a value has at most 8 bytes, not %zu", bytes);
}

gex_Event_t nabe_put(gex_TM_t tm, gex_Rank_t rank, void* to, const void* from, size_t bytes,
                     gex_Event_t* lc, gex_Flags_t flags, nabe_mode mode) {
  return put(tm, rank, to, from, bytes, lc, flags, mode, Local::kAddress,
             NABE_NAMES("gex_RMA_Put", "")[mode]);
}

gex_Event_t nabe_get(gex_TM_t tm, gex_Rank_t rank, void* to, const void* from, size_t bytes,
                     gex_Flags_t flags, nabe_mode mode) {
  return get(tm, rank, to, from, bytes, flags, mode, Local::kAddress,
             NABE_NAMES("gex_RMA_Get", "")[mode]);
}

gex_Event_t nabe_put_value(gex_TM_t tm, gex_Rank_t rank, void* to, gex_RMA_Value_t value,
                           size_t bytes, gex_Flags_t flags, nabe_mode mode) {
  const char* call = NABE_NAMES("gex_RMA_Put", "Val")[mode];
  check_value_size(bytes, call);
  return put(tm, rank, to, &value, bytes, GEX_EVENT_NOW, flags, mode, Local::kValue, call);
}

gex_RMA_Value_t nabe_get_value(gex_TM_t tm, gex_Rank_t rank, const void* from, size_t bytes) {
  constexpr const char* kCall = "gex_RMA_GetBlockingVal";
  check_value_size(bytes, kCall);
  gex_RMA_Value_t value = 0;
  get(tm, rank, &value, from, bytes, 0, NABE_BLOCKING, Local::kValue, kCall);
  return value;
}

gex_Event_t nabe_vis_vector(int is_put, nabe_mode mode, gex_Flags_t flags, gex_TM_t tm,
                            gex_Rank_t rank, size_t to_count, const gex_Memvec_t* to,
                            size_t from_count, const gex_Memvec_t* from) {
  static constexpr std::array kNames = {NABE_NAMES("gex_VIS_VectorGet", ""),
                                        NABE_NAMES("gex_VIS_VectorPut", "")};
  return move(is_put, mode, flags, tm, rank, vis::VectorShape(to, to_count),
              vis::VectorShape(from, from_count), kNames[is_put][mode]);
}

gex_Event_t nabe_vis_indexed(int is_put, nabe_mode mode, gex_Flags_t flags, gex_TM_t tm,
                             gex_Rank_t rank, size_t to_count, void* const* to, size_t to_bytes,
                             size_t from_count, void* const* from, size_t from_bytes) {
  static constexpr std::array kNames = {NABE_NAMES("gex_VIS_IndexedGet", ""),
                                        NABE_NAMES("gex_VIS_IndexedPut", "")};
  const char* call = kNames[is_put][mode];
  const Target target = Team::target(tm, rank, call);
  if (to_count == from_count && to_bytes == from_bytes && vis::is_plain_copy(target)) {
    vis::copy_mapped(is_put ? vis::Direction::kPut : vis::Direction::kGet, target, to, from,
                     to_count, to_bytes, call);
    return GEX_EVENT_INVALID;
  }
  return move(is_put, mode, flags, tm, rank, vis::IndexedShape({to, to_count}, to_bytes),
              vis::IndexedShape({from, from_count}, from_bytes), call);
}

gex_Event_t nabe_vis_strided(int is_put, nabe_mode mode, gex_Flags_t flags, gex_TM_t tm,
                             gex_Rank_t rank, void* to, const ptrdiff_t* to_strides, void* from,
                             const ptrdiff_t* from_strides, size_t element, const size_t* counts,
                             size_t levels) {
  static constexpr std::array kNames = {NABE_NAMES("gex_VIS_StridedGet", ""),
                                        NABE_NAMES("gex_VIS_StridedPut", "")};
  const char* call = kNames[is_put][mode];
  // A few elements are copied sooner than their lattice is simplified.
  constexpr size_t kFew = 32;
  if (levels == 1 && element != 0 && counts[0] - 1 < kFew && Team::has_member(tm, rank)) {
    const Target target = Team::target(tm, rank, call);
    const auto line = [&](void* base, ptrdiff_t stride) {
      return vis::LineShape({reinterpret_cast<uintptr_t>(base), stride, element, counts[0]});
    };
    if (vis::is_plain_copy(target))
      return move_near(is_put, target, line(to, to_strides[0]), line(from, from_strides[0]), call);
  }
  return move_lattice(is_put, mode, flags, tm, rank, to, from,
                      {element, counts, to_strides, from_strides, levels, call}, call);
}

void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void* payload, size_t bytes,
                                      gex_Flags_t /*flags*/) {
  if (handler != 0 && handler < GEX_AM_INDEX_BASE) fail_handler_index(handler, __func__);
  vis::notify_after_next_put(handler, {static_cast<const std::byte*>(payload), bytes}, __func__);
}
