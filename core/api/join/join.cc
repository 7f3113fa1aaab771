#include <nabe/join.h>

#include "core/api/gex/front.h"

using namespace nabe;

int nabe_join(gex_Rank_t rank, gex_Rank_t ranks, nabe_all_gather_fn_t all_gather, void* context) {
  if (Context::stage() != Context::Stage::kNone)
    return gex::refuse(GASNET_ERR_NOT_INIT, __func__, "this process is in a job already");
  if (!all_gather) return gex::refuse(GASNET_ERR_BAD_ARG, __func__, "the all-gather is null");
  if (rank >= ranks || ranks > kMaxRanks) {
    return gex::refuse(GASNET_ERR_BAD_ARG, __func__,
                       format_text("there is no rank %d in a job of %d; a job has 1 to %u ranks",
                                   static_cast<int>(rank), static_cast<int>(ranks), kMaxRanks));
  }
  try {
    Fences fences(rank, ranks, [=](const void* mine, void* all, size_t size) {
      if (const int error = all_gather(context, mine, all, size))
        throw std::runtime_error(format_text("the program's all-gather returned %d", error));
    });
    Context::join(fences);
  } catch (const std::exception& error) {
    return gex::refuse(GASNET_ERR_RESOURCE, __func__, error.what());
  }
  return GASNET_OK;
}

int nabe_leave() {
  if (Context::stage() == Context::Stage::kNone || !context().job.hosted()) {
    return gex::refuse(GASNET_ERR_NOT_INIT, __func__,
                       "this process is in no job that nabe_join has made");
  }
  guarded(__func__, [call = __func__] { Context::leave(call); });
  return GASNET_OK;
}
