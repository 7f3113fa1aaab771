// Uses GASNet as Realm does: from a shared library that the program loads itself, with the values
// of constants assumed, and with a second endpoint over its own memory.
#include <gasnet_mk.h>
#include <stdlib.h>

#include "client.h"

enum { HANDLER = 200 };

static void* heard_on;

static void hear(gex_Token_t token, void* payload, size_t size) {
  gex_Token_Info_t info;
  CHECK(gex_Token_Info(token, &info, GEX_TI_SRCRANK | GEX_TI_EP) & GEX_TI_EP);
  CHECK(size == sizeof(gex_Rank_t) && *(gex_Rank_t*)payload == info.gex_srcrank);
  __atomic_store_n(&heard_on, gex_EP_QueryCData(info.gex_ep), __ATOMIC_RELEASE);
}

static void check_constants(void) {
  CHECK(GASNET_ERR_NOT_READY == 10004 && GEX_FLAG_IMMEDIATE == 1);
  CHECK((uintptr_t)GEX_EVENT_INVALID == 0 && (uintptr_t)GEX_EVENT_NO_OP == 1);
  CHECK((uintptr_t)GEX_EVENT_NOW == 1 && (uintptr_t)GEX_EVENT_DEFER == 2);
  CHECK((uintptr_t)GEX_EVENT_GROUP == 3 && GEX_DT_U64 == 8 && GEX_OP_ADD == 8);
  CHECK(GEX_FLAG_AM_PREPARE_LEAST_CLIENT == 2048 && GEX_FLAG_AM_PREPARE_LEAST_ALLOC == 4096);
  CHECK(sizeof(gex_EP_Index_t) == 2 && sizeof(gex_Flags_t) == 4 && sizeof(gex_AM_Arg_t) == 4);
  CHECK(GASNET_MAXEPS > 1 && GASNET_NATIVE_NP_ALLOC_REQ_MEDIUM);
}

void run(void) {
  static gex_Rank_t memory[1024];
  gex_Client_t client;
  gex_EP_t first, second;
  gex_TM_t team;
  gex_Segment_t attached, registered;
  gex_AM_Entry_t entry = {
      HANDLER, (gex_AM_Fn_t)hear, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_MEDIUM, 0, NULL, "hear"};
  check_constants();
  CHECK(gex_Client_Init(&client, &first, &team, "realm", NULL, NULL, 0) == GASNET_OK);
  CHECK(gex_EP_RegisterHandlers(first, &entry, 1) == GASNET_OK);
  gex_EP_SetCData(first, memory);
  gex_System_SetVerboseErrors(0);
  CHECK(gex_Segment_Attach(&attached, team, GASNET_PAGESIZE) == GASNET_OK);
  CHECK(gex_EP_Create(&second, client, GEX_EP_CAPABILITY_RMA, 0) == GASNET_OK);
  CHECK(gex_Segment_Create(&registered, client, memory, sizeof memory, GEX_MK_HOST, 0) ==
        GASNET_OK);
  CHECK(gex_EP_BindSegment(second, registered, 0) == GASNET_OK);
  CHECK(gex_EP_PublishBoundSegment(team, &second, 1, 0) == GASNET_OK);

  gex_Rank_t rank = gex_TM_QueryRank(team), size = gex_TM_QuerySize(team);
  const gex_Rank_t next = (rank + 1) % size;
  gex_TM_t pair = gex_TM_Pair(first, gex_EP_QueryIndex(second));
  void* there;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(pair, next, &there, NULL, NULL, 0));
  gex_Event_Wait(gex_RMA_PutNB(pair, next, there, &rank, sizeof rank, GEX_EVENT_DEFER, 0));

  gex_AM_SrcDesc_t draft;
  while ((draft = gex_AM_PrepareRequestMedium(gex_TM_Pair(first, 0), next, NULL, sizeof rank,
                                              gex_AM_LUBRequestMedium(), NULL, GEX_FLAG_IMMEDIATE,
                                              0)) == GEX_AM_SRCDESC_NO_OP) {
    gasnet_AMPoll();
  }
  *(gex_Rank_t*)gex_AM_SrcDescAddr(draft) = rank;
  gex_AM_CommitRequestMedium0(draft, HANDLER, sizeof rank);
  GASNET_BLOCKUNTIL(__atomic_load_n(&heard_on, __ATOMIC_ACQUIRE));
  CHECK(heard_on == memory && memory[0] == (rank + size - 1) % size);
  report(team);
}
