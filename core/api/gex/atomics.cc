#include <gasnet_ratomic.h>

#include "core/api/gex/front.h"
#include "core/ops/atomic/domain.h"

using namespace nabe;
using namespace nabe::gex;

static_assert(GEX_DT_DBL == 1U << NABE_DBL && GEX_OP_CAS == 1U << NABE_CAS &&
              GEX_OP_FAND == 1U << NABE_FETCHING && GEX_OP_GET == 1U << NABE_GET);

void gex_AD_Create(gex_AD_t* ad, gex_TM_t tm, gex_DT_t type, gex_OP_t ops, gex_Flags_t flags) {
  enter(__func__);
  if (!ad) fail(__func__, "the pointer for the domain is null");
  Domain& domain = Domain::create(Team::of(tm, __func__), type, ops, __func__);
  domain.notes.flags = flags;
  *ad = &domain;
}

void gex_AD_Destroy(gex_AD_t ad) { Domain::of(ad, __func__).destroy(); }
gex_Flags_t gex_AD_QueryFlags(gex_AD_t ad) { return Domain::of(ad, __func__).notes.flags; }
gex_TM_t gex_AD_QueryTM(gex_AD_t ad) { return &Domain::of(ad, __func__).team(); }
gex_DT_t gex_AD_QueryDT(gex_AD_t ad) { return Domain::of(ad, __func__).type_bit(); }
gex_OP_t gex_AD_QueryOps(gex_AD_t ad) { return Domain::of(ad, __func__).op_bits(); }
void gex_AD_SetCData(gex_AD_t ad, const void* data) { Domain::of(ad, __func__).notes.data = data; }
void* gex_AD_QueryCData(gex_AD_t ad) {
  return const_cast<void*>(Domain::of(ad, __func__).notes.data);
}

gex_Event_t nabe_atomic(gex_AD_t ad, nabe_type type, void* result, gex_Rank_t rank, void* address,
                        gex_OP_t op, const void* operands, gex_Flags_t flags, nabe_mode mode) {
#define NABE_NAMES(NAME, ...) std::array{"gex_AD_OpNB_" #NAME, "gex_AD_OpNBI_" #NAME},
  static constexpr std::array kNames = {NABE_EACH_TYPE(NABE_NAMES)};
  const char* call = kNames[type][mode == NABE_NBI];
  enter(call);
  const Domain& domain = Domain::of(ad, call);
  const Domain::Operation operation = {type,
                                       op,
                                       rank,
                                       (flags & GEX_FLAG_RANK_IS_JOBRANK) != 0,
                                       address,
                                       operands,
                                       static_cast<const std::byte*>(operands) + type_size(type),
                                       result};
  const Part part = op == GEX_OP_SET ? Part::kPut : op == GEX_OP_GET ? Part::kGet : Part::kAtomic;
  return complete(mode, part, nullptr, {call}, [&](const Completion& completion) {
    return domain.start(context().rma, operation, *completion.done, {call, immediate(flags)});
  });
}
