// Segments and endpoints. A call that returns an error code also prints the reason.
#ifndef NABE_GEX_SEGMENTS_H_
#define NABE_GEX_SEGMENTS_H_

#include "gex_base.h"

NABE_BEGIN_API

// A client may set either before start-up; GASNET_MAX_SEGSIZE overrides both.
extern const char* gasnet_max_segsize_str;
extern uint64_t gasnet_max_segsize;
// Called with the new segment, before the barrier that ends attaching.
extern void (*gasnet_client_attach_hook)(void*, uintptr_t);

uintptr_t gasnet_getMaxLocalSegmentSize(void);
uintptr_t gasnet_getMaxGlobalSegmentSize(void);

typedef struct gasneti_seginfo_s {
  void* addr;
  uintptr_t size;
} gasnet_seginfo_t;

int gasnet_getSegmentInfo(gasnet_seginfo_t* _table, int _count);

int gex_Segment_Attach(gex_Segment_t* _segment, gex_TM_t _tm, uintptr_t _size);
int gex_Segment_Create(gex_Segment_t* _segment, gex_Client_t _client, gex_Addr_t _address,
                       uintptr_t _size, gex_MK_t _kind, gex_Flags_t _flags);
void gex_Segment_Destroy(gex_Segment_t _segment, gex_Flags_t _flags);
gex_Client_t gex_Segment_QueryClient(gex_Segment_t _segment);
gex_Flags_t gex_Segment_QueryFlags(gex_Segment_t _segment);
void* gex_Segment_QueryAddr(gex_Segment_t _segment);
uintptr_t gex_Segment_QuerySize(gex_Segment_t _segment);
void gex_Segment_SetCData(gex_Segment_t _segment, const void* _data);
void* gex_Segment_QueryCData(gex_Segment_t _segment);

int gex_EP_Create(gex_EP_t* _ep, gex_Client_t _client, gex_EP_Capabilities_t _capabilities,
                  gex_Flags_t _flags);
int gex_EP_BindSegment(gex_EP_t _ep, gex_Segment_t _segment, gex_Flags_t _flags);
int gex_EP_PublishBoundSegment(gex_TM_t _tm, gex_EP_t* _eps, size_t _count, gex_Flags_t _flags);
gex_Client_t gex_EP_QueryClient(gex_EP_t _ep);
gex_Flags_t gex_EP_QueryFlags(gex_EP_t _ep);
gex_Segment_t gex_EP_QuerySegment(gex_EP_t _ep);
gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t _ep);
void gex_EP_SetCData(gex_EP_t _ep, const void* _data);
void* gex_EP_QueryCData(gex_EP_t _ep);

// Neither communicates. `_local` receives null unless the segment is mapped here.
gex_Event_t gex_EP_QueryBoundSegmentNB(gex_TM_t _tm, gex_Rank_t _rank, void** _address,
                                       void** _local, uintptr_t* _size, gex_Flags_t _flags);
int gex_Segment_QueryBound(gex_TM_t _tm, gex_Rank_t _rank, void** _address, void** _local,
                           uintptr_t* _size);

NABE_END_API
#endif
