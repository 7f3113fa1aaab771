// A tour of GASNet-EX. Each rank asks the next to square a number by active message, puts a note
// in its segment, and finds its own neighborhood. Rank 0 gets the results and prints them.
#include <gasnetex.h>
#include <stdio.h>

enum { SQUARE = GEX_AM_INDEX_BASE, ANSWER };

// What each rank keeps at the start of its segment.
struct page {
  char note[40];
  int square;
  gex_Rank_t neighbours;
  gex_Rank_t first_neighbour;
};

static gex_TM_t team;
static int square;

static void on_square(gex_Token_t token, gex_AM_Arg_t number) {
  gex_AM_ReplyShort1(token, ANSWER, 0, number * number);
}

static void on_answer(gex_Token_t token, gex_AM_Arg_t answer) {
  (void)token;
  square = answer;
}

// The address is in that rank's own address space.
static struct page* page_of(gex_Rank_t rank) {
  void* address = NULL;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, rank, &address, NULL, NULL, 0));
  return address;
}

static void barrier(void) { gex_Event_Wait(gex_Coll_BarrierNB(team, 0)); }

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_Segment_t segment;
  gex_AM_Entry_t handlers[] = {
      {SQUARE, (gex_AM_Fn_t)on_square, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 1, NULL, "square"},
      {ANSWER, (gex_AM_Fn_t)on_answer, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_SHORT, 1, NULL, "answer"},
  };
  if (gex_Client_Init(&client, &endpoint, &team, "demo", &argc, &argv, 0) != GASNET_OK ||
      gex_EP_RegisterHandlers(endpoint, handlers, 2) != GASNET_OK ||
      gex_Segment_Attach(&segment, team, GASNET_PAGESIZE) != GASNET_OK) {
    gasnet_exit(1);
  }
  const gex_Rank_t me = gex_TM_QueryRank(team);
  const gex_Rank_t ranks = gex_TM_QuerySize(team);
  const gex_Rank_t next = (me + 1) % ranks;
  barrier();

  gex_AM_RequestShort1(team, next, SQUARE, 0, (gex_AM_Arg_t)me + 2);
  GASNET_BLOCKUNTIL(square != 0);
  page_of(me)->square = square;

  struct page page = {0};
  snprintf(page.note, sizeof page.note, "hello from rank %u", me);
  gex_RMA_PutBlocking(team, next, page_of(next)->note, page.note, sizeof page.note, 0);

  gex_RankInfo_t* neighbours;
  gex_System_QueryNbrhdInfo(&neighbours, &page_of(me)->neighbours, NULL);
  page_of(me)->first_neighbour = neighbours[0].gex_jobrank;
  barrier();

  for (gex_Rank_t rank = 0; me == 0 && rank < ranks; ++rank) {
    gex_RMA_GetBlocking(team, &page, rank, page_of(rank), sizeof page, 0);
    printf("rank %u\n", rank);
    printf("  active message  rank %u replied that %u squared is %d\n", (rank + 1) % ranks,
           rank + 2, page.square);
    printf("  RMA             a put left \"%s\" in its segment\n", page.note);
    printf("  neighborhood    shared memory among %u of %u ranks, starting at rank %u\n",
           page.neighbours, ranks, page.first_neighbour);
  }
  barrier();
  return 0;
}
