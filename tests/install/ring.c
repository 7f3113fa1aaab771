// Each rank puts its number into the next one's segment, and says so with an active message.
#include "client.h"

static int told;

static void tell(gex_Token_t token, gex_AM_Arg_t sender) {
  (void)token;
  told = sender + 1;
}

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_TM_t team;
  gex_Segment_t segment;
  gex_AM_Entry_t entry = {0, (gex_AM_Fn_t)tell, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 1, 0, 0};
  CHECK(gex_Client_Init(&client, &endpoint, &team, "ring", &argc, &argv, 0) == GASNET_OK);
  CHECK(gex_EP_RegisterHandlers(endpoint, &entry, 1) == GASNET_OK);
  CHECK(gex_Segment_Attach(&segment, team, GASNET_PAGESIZE) == GASNET_OK);

  int rank = gex_TM_QueryRank(team), size = gex_TM_QuerySize(team), next = (rank + 1) % size;
  void* there;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, next, &there, NULL, NULL, 0));
  gex_RMA_PutBlocking(team, next, there, &rank, sizeof rank, 0);
  gex_AM_RequestShort1(team, next, entry.gex_index, 0, rank);
  GASNET_BLOCKUNTIL(told);
  CHECK(told - 1 == (rank + size - 1) % size);
  CHECK(*(int*)gex_Segment_QueryAddr(segment) == told - 1);
  report(team);
  return 0;
}
