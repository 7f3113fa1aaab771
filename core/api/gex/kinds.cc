#include <gasnet_mk.h>

#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

MemoryKind& kind_of(gex_MK_t kind, const char* call) {
  return *guarded(call, [&] { return &started(call).device_segments.live_kind(kind); });
}

const char* why_not(gex_MK_Class_t kind) {
  switch (kind) {
    case GEX_MK_CLASS_HOST: return "host memory needs no new kind; use GEX_MK_HOST";
    case GEX_MK_CLASS_HIP: return "Nabe has no GEX_MK_CLASS_HIP, only GEX_MK_CLASS_CUDA_UVA";
    case GEX_MK_CLASS_ZE: return "Nabe has no GEX_MK_CLASS_ZE, only GEX_MK_CLASS_CUDA_UVA";
    default: return "gex_class is no class of memory; Nabe has GEX_MK_CLASS_CUDA_UVA";
  }
}

}  // namespace

int gex_MK_Create(gex_MK_t* kind, gex_Client_t owner, const gex_MK_Create_args_t* args,
                  gex_Flags_t flags) {
  enter(__func__);
  return refusable(__func__, [&] {
    require(kind && owner && args, "the pointers must not be null");
    require(flags == 0 && args->gex_flags == 0, "the flags, and gex_flags, must be zero");
    require(args->gex_class == GEX_MK_CLASS_CUDA_UVA, why_not(args->gex_class));
    context().segments.empty_freed("gex_MK_Create");
    *kind = reinterpret_cast<gex_MK_t>(
        &context().device_segments.create_kind(args->gex_args.gex_class_cuda_uva.gex_CUdevice));
  });
}

void gex_MK_Destroy(gex_MK_t kind, gex_Flags_t /*flags*/) {
  enter(__func__);
  if (kind == GEX_MK_HOST) fail(__func__, "GEX_MK_HOST cannot be destroyed");
  context().device_segments.destroy_kind(kind_of(kind, __func__));
}

gex_MK_Class_t gex_MK_QueryClass(gex_MK_t kind) {
  if (kind == GEX_MK_HOST) return GEX_MK_CLASS_HOST;
  kind_of(kind, __func__);
  return GEX_MK_CLASS_CUDA_UVA;
}

gex_Client_t gex_MK_QueryClient(gex_MK_t kind) {
  kind_of(kind, __func__);
  return &client;
}

gex_Flags_t gex_MK_QueryFlags(gex_MK_t kind) { return kind_of(kind, __func__).notes.flags; }
void gex_MK_SetCData(gex_MK_t kind, const void* data) { kind_of(kind, __func__).notes.data = data; }
void* gex_MK_QueryCData(gex_MK_t kind) {
  return const_cast<void*>(kind_of(kind, __func__).notes.data);
}
