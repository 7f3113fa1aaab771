// A ring of active messages. A running total goes round the ranks, and each adds its own rank.
// A handler may not send a request, so it leaves the total for the main loop to pass on.
#include <gasnetex.h>
#include <stdio.h>

enum { PASS = GEX_AM_INDEX_BASE, LAPS = 1000 };

static int arrivals;
static int total;

static void on_pass(gex_Token_t token, gex_AM_Arg_t so_far) {
  (void)token;
  total = so_far;
  ++arrivals;
}

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_TM_t team;
  gex_AM_Entry_t handler = {
      PASS, (gex_AM_Fn_t)on_pass, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 1, NULL, "pass"};
  if (gex_Client_Init(&client, &endpoint, &team, "ring", &argc, &argv, 0) != GASNET_OK ||
      gex_EP_RegisterHandlers(endpoint, &handler, 1) != GASNET_OK) {
    gasnet_exit(1);
  }
  const int me = (int)gex_TM_QueryRank(team);
  const int ranks = (int)gex_TM_QuerySize(team);
  // Nobody sends before everybody has the handler.
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));

  const gasnett_tick_t start = gasnett_ticks_now();
  for (int lap = 1; lap <= LAPS; ++lap) {
    if (me != 0) GASNET_BLOCKUNTIL(arrivals == lap);
    gex_AM_RequestShort1(team, (me + 1) % ranks, PASS, 0, total + me);
    if (me == 0) GASNET_BLOCKUNTIL(arrivals == lap);
  }
  const double nanoseconds = (double)gasnett_ticks_to_ns(gasnett_ticks_now() - start);
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));

  if (me != 0) return 0;
  printf("%d laps of %d ranks: total %d, %.0f ns a hop\n", LAPS, ranks, total,
         nanoseconds / LAPS / ranks);
  return total == LAPS * (ranks * (ranks - 1) / 2) ? 0 : 1;
}
