#include <gasnet_coll.h>

#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;
using coll::Kind;

namespace {

[[gnu::always_inline]] inline gex_Event_t start(gex_TM_t tm, Kind kind, Rank root, void* to,
                                                const void* from, size_t size, const char* call,
                                                const coll::Reducer& reducer = {}) {
  enter(call);
  return to_event(context().collectives.start(
      Team::of(tm, call).group(),
      {kind, root, static_cast<std::byte*>(to), static_cast<const std::byte*>(from), size, reducer},
      call));
}

size_t total(size_t size, size_t count, const char* call) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(size, count, &bytes)) {
    fail(call, "%zu elements of %zu bytes are more than there are addresses", count, size);
  }
  return bytes;
}

coll::NamedBarrier::Name name_of(int id, int flags) {
  using Name = coll::NamedBarrier::Name;
  if (flags & GASNET_BARRIERFLAG_MISMATCH) return {Name::kMismatch};
  return flags & GASNET_BARRIERFLAG_ANONYMOUS ? Name{} : Name{Name::kNamed, id};
}

void notify(int id, int flags, const char* call) {
  enter(call);
  context().named_barrier.notify(context().teams.world().group(), name_of(id, flags), call);
}

int outcome(bool matched) { return matched ? GASNET_OK : GASNET_ERR_BARRIER_MISMATCH; }

}  // namespace

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t /*flags*/) {
  static constexpr coll::Request kBarrier;
  enter(__func__);
  return to_event(context().collectives.start(Team::of(tm, __func__).group(), kBarrier, __func__));
}

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void* to, const void* from,
                                 size_t bytes, gex_Flags_t /*flags*/) {
  return start(tm, Kind::kBroadcast, root, to, from, bytes, __func__);
}

gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void* to, const void* from,
                                   gex_DT_t type, size_t size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, void* data,
                                   gex_Flags_t /*flags*/) {
  return start(tm, Kind::kReduceToOne, root, to, from, total(size, count, __func__), __func__,
               {type, size, op, function, data, __func__});
}

gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void* to, const void* from, gex_DT_t type,
                                   size_t size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, void* data,
                                   gex_Flags_t /*flags*/) {
  return start(tm, Kind::kReduceToAll, 0, to, from, total(size, count, __func__), __func__,
               {type, size, op, function, data, __func__});
}

gex_Event_t nabe_all_gather(gex_TM_t tm, void* to, const void* from, size_t bytes) {
  return start(tm, Kind::kAllGather, 0, to, from, bytes, __func__);
}

gex_Event_t nabe_all_to_all(gex_TM_t tm, void* to, const void* from, size_t bytes) {
  return start(tm, Kind::kAllToAll, 0, to, from, bytes, __func__);
}

void gasnet_barrier_notify(int id, int flags) { notify(id, flags, __func__); }

int gasnet_barrier_wait(int id, int flags) {
  return outcome(started(__func__).named_barrier.wait(name_of(id, flags), __func__));
}

int gasnet_barrier_try(int id, int flags) {
  const std::optional<bool> matched =
      started(__func__).named_barrier.test(name_of(id, flags), __func__);
  return matched ? outcome(*matched) : GASNET_ERR_NOT_READY;
}

int gasnet_barrier(int id, int flags) {
  notify(id, flags, __func__);
  return outcome(started(__func__).named_barrier.wait(name_of(id, flags), __func__));
}

int gasnet_barrier_result(int* id) {
  const coll::NamedBarrier::Name name = started(__func__).named_barrier.agreed();
  give(id, name.id);
  return name.state != coll::NamedBarrier::Name::kNamed;
}
