// Each rank puts a greeting from its GPU into the next rank's. It needs no CUDA toolkit to build.
#include <gasnet_coll.h>
#include <gasnet_mk.h>
#include <gasnetex.h>
#include <stdio.h>
#include <string.h>

enum { kLine = 64 };

static char* segment_of(gex_TM_t pair, gex_Rank_t rank) {
  void* base = NULL;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(pair, rank, &base, NULL, NULL, 0));
  return base;
}

static void write_greeting(char* line, gex_Rank_t rank) {
  snprintf(line, kLine, "hello from the GPU of rank %u", rank);
}

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t host;
  gex_TM_t world;
  gex_Client_Init(&client, &host, &world, "DEVICE_RING", &argc, &argv, 0);
  const gex_Rank_t me = gex_TM_QueryRank(world);
  const gex_Rank_t ranks = gex_TM_QuerySize(world);

  // A segment on device 0, bound to a second endpoint. A call that fails has printed why.
  const gex_MK_Create_args_t args = {.gex_class = GEX_MK_CLASS_CUDA_UVA,
                                     .gex_args.gex_class_cuda_uva.gex_CUdevice = 0};
  gex_MK_t kind;
  gex_Segment_t segment;
  gex_EP_t device;
  if (gex_MK_Create(&kind, client, &args, 0) != GASNET_OK ||
      gex_Segment_Create(&segment, client, NULL, 1 << 20, kind, 0) != GASNET_OK ||
      gex_EP_Create(&device, client, GEX_EP_CAPABILITY_RMA, 0) != GASNET_OK ||
      gex_EP_BindSegment(device, segment, 0) != GASNET_OK) {
    gasnet_exit(1);
  }
  gex_EP_PublishBoundSegment(world, &device, 1, 0);

  // A pair names the local endpoint and the remote one, and so the kind of memory at each end.
  gex_TM_t host_to_device = gex_TM_Pair(host, gex_EP_QueryIndex(device));
  gex_TM_t device_to_device = gex_TM_Pair(device, gex_EP_QueryIndex(device));
  const gex_Rank_t next = (me + 1) % ranks;
  char* outbox = segment_of(host_to_device, me);
  char* inbox = outbox + kLine;
  char* next_inbox = segment_of(host_to_device, next) + kLine;

  char line[kLine] = "";
  write_greeting(line, me);
  gex_RMA_PutBlocking(host_to_device, me, outbox, line, kLine, 0);
  gex_RMA_PutBlocking(device_to_device, next, next_inbox, outbox, kLine, 0);
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
  gex_RMA_GetBlocking(host_to_device, line, me, inbox, kLine, 0);
  printf("rank %u got: %s\n", me, line);

  char expected[kLine];
  write_greeting(expected, (me + ranks - 1) % ranks);
  return strcmp(line, expected) != 0;
}
