// What the C clients share. A failed check names itself and ends the job.
#ifndef NABE_TESTS_INSTALL_CLIENT_H_
#define NABE_TESTS_INSTALL_CLIENT_H_

#include <gasnet_coll.h>
#include <gasnetex.h>
#include <stdio.h>

#define CHECK(condition) \
  ((condition) ? (void)0 \
               : gasnett_fatalerror("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

// Prints the line that clients.sh expects of every rank.
static inline void report(gex_TM_t team) {
  gex_Rank_t neighbours;
  gex_System_QueryNbrhdInfo(NULL, &neighbours, NULL);
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
  printf("%s: %u of %u are neighbours\n", GASNET_CONDUIT_NAME_STR, neighbours,
         gex_TM_QuerySize(team));
}

#endif
