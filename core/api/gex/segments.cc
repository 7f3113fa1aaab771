#include "core/api/gex/front.h"

[[gnu::weak]] void (*gasnet_client_attach_hook)(void*, uintptr_t) = nullptr;

using namespace nabe;
using namespace nabe::gex;

namespace {

Segment& segment_of(gex_Segment_t handle, const char* call) {
  return object<Segment>(handle, "segment", call);
}

// Returns whether there is one.
bool describe_segment(const Target& target, void** address, void** local, uintptr_t* size) {
  const SegmentView view = context().directory.segment(target.peer._job_rank, target.endpoint);
  if (view.size == 0) return false;
  give(address, reinterpret_cast<void*>(view.base));
  give(local, view.local);
  give(size, view.size);
  return true;
}

}  // namespace

Segment* gex::attach_segment(size_t size, const char* call) {
  enter(call);
  return context().segments.attach(size, call, gasnet_client_attach_hook);
}

uintptr_t gasnet_getMaxLocalSegmentSize() {
  started(__func__);
  return context().segments.budget.offer();
}

uintptr_t gasnet_getMaxGlobalSegmentSize() {
  started(__func__);
  return context().smallest_segment_offer;
}

int gasnet_getSegmentInfo(gasnet_seginfo_t* table, int count) {
  started(__func__);
  if (count < 0) return refuse(GASNET_ERR_BAD_ARG, __func__, "the count is negative");
  for (Rank rank = 0; rank < std::min<Rank>(count, context().directory.size()); ++rank) {
    const SegmentView view = context().directory.segment(rank, 0);
    table[rank] = {reinterpret_cast<void*>(view.base), view.size};
  }
  return GASNET_OK;
}

int gex_Segment_Attach(gex_Segment_t* segment, gex_TM_t tm, uintptr_t size) {
  return refusable(__func__, [&, call = __func__] {
    require(&Team::of(tm, call) == &context().teams.world(),
            "the team must be the one from gex_Client_Init");
    give(segment, to_segment(attach_segment(size, call)));
  });
}

int gex_Segment_Create(gex_Segment_t* segment, gex_Client_t owner, gex_Addr_t address,
                       uintptr_t size, gex_MK_t kind, gex_Flags_t flags) {
  enter(__func__);
  return refusable(__func__, [&] {
    require(segment && owner && flags == 0,
            "the pointers must not be null, and the flags must be zero");
    if (kind != GEX_MK_HOST) context().segments.empty_freed("gex_Segment_Create");
    *segment = to_segment(&context().segments.create(
        address, size, kind == GEX_MK_HOST ? nullptr : &context().device_segments.live_kind(kind)));
  });
}

void gex_Segment_Destroy(gex_Segment_t segment, gex_Flags_t /*flags*/) {
  enter(__func__);
  guarded(__func__,
          [&, call = __func__] { context().segments.destroy(segment_of(segment, call), call); });
}

gex_Client_t gex_Segment_QueryClient(gex_Segment_t segment) {
  segment_of(segment, __func__);
  return &client;
}

gex_Flags_t gex_Segment_QueryFlags(gex_Segment_t segment) {
  return segment_of(segment, __func__).notes.flags;
}
void* gex_Segment_QueryAddr(gex_Segment_t segment) {
  return segment_of(segment, __func__).memory.data();
}
uintptr_t gex_Segment_QuerySize(gex_Segment_t segment) {
  return segment_of(segment, __func__).memory.size();
}
void gex_Segment_SetCData(gex_Segment_t segment, const void* data) {
  segment_of(segment, __func__).notes.data = data;
}
void* gex_Segment_QueryCData(gex_Segment_t segment) {
  return const_cast<void*>(segment_of(segment, __func__).notes.data);
}

int gex_EP_Create(gex_EP_t* ep, gex_Client_t owner, gex_EP_Capabilities_t capabilities,
                  gex_Flags_t flags) {
  enter(__func__);
  return refusable(__func__, [&] {
    require(ep && owner, "the pointers must not be null");
    require(capabilities != 0 && capabilities < GEX_EP_CAPABILITY_COLL,
            "a further endpoint can have only GEX_EP_CAPABILITY_RMA, _AM and _VIS");
    Endpoint& endpoint = context().segments.create_endpoint();
    endpoint.notes.flags = flags;
    *ep = to_ep(endpoint);
  });
}

int gex_EP_BindSegment(gex_EP_t ep, gex_Segment_t segment, gex_Flags_t flags) {
  enter(__func__);
  return refusable(__func__, [&, call = __func__] {
    require(ep && segment && flags == 0,
            "the handles must not be null, and the flags must be zero");
    context().segments.bind(endpoint_of(ep, call), segment_of(segment, call));
  });
}

int gex_EP_PublishBoundSegment(gex_TM_t tm, gex_EP_t* eps, size_t count, gex_Flags_t /*flags*/) {
  return refusable(__func__, [&, call = __func__] {
    std::vector<Endpoint*> endpoints;
    for (gex_EP_t ep : std::span(eps, count)) endpoints.push_back(&endpoint_of(ep, call));
    context().segments.publish(Team::of(tm, call), endpoints, call);
  });
}

gex_Client_t gex_EP_QueryClient(gex_EP_t ep) {
  endpoint_of(ep, __func__);
  return &client;
}

gex_Flags_t gex_EP_QueryFlags(gex_EP_t ep) { return endpoint_of(ep, __func__).notes.flags; }
gex_Segment_t gex_EP_QuerySegment(gex_EP_t ep) {
  return to_segment(endpoint_of(ep, __func__).segment);
}
gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t ep) { return endpoint_of(ep, __func__).index; }
void gex_EP_SetCData(gex_EP_t ep, const void* data) { endpoint_of(ep, __func__).notes.data = data; }
void* gex_EP_QueryCData(gex_EP_t ep) {
  return const_cast<void*>(endpoint_of(ep, __func__).notes.data);
}

gex_Event_t gex_EP_QueryBoundSegmentNB(gex_TM_t tm, gex_Rank_t rank, void** address, void** local,
                                       uintptr_t* size, gex_Flags_t /*flags*/) {
  if (!describe_segment(Team::target(tm, rank, __func__), address, local, size)) give(size, 0);
  return GEX_EVENT_INVALID;
}

int gex_Segment_QueryBound(gex_TM_t tm, gex_Rank_t rank, void** address, void** local,
                           uintptr_t* size) {
  return !describe_segment(Team::target(tm, rank, __func__), address, local, size);
}
