// What a tool may ask beyond gasnetex.h: how its job was started, and what joins the ranks.
// None of these communicates, and each text lasts as long as the job.
#ifndef NABE_LAYOUT_H_
#define NABE_LAYOUT_H_

#include <nabe/gex_base.h>

NABE_BEGIN_API

// The library's release, such as "0.2.1". Only this call works before gex_Client_Init.
const char* nabe_version(void);

// "nabe" (`nabe run` or GASNET_PSHM_NODES), "pmix" or "pmi" (another launcher), "program"
// (nabe_join), or "none".
const char* nabe_launcher(void);

// What carries traffic between neighborhoods, such as "fabric" and "tcp", and this rank's address
// there. Each is null in a job of one neighborhood.
const char* nabe_network_plugin(void);
const char* nabe_network_provider(void);
const char* nabe_network_address(void);
// This rank's network card, such as "mlx5_0", which is null over plain TCP; and the interface, such
// as "eth0", through which TCP reaches it. Both are null in a job of one neighborhood.
const char* nabe_network_card(void);
const char* nabe_network_interface(void);

// What this rank has asked of its launcher, and then of other neighborhoods.
typedef struct {
  uint64_t fences;
  uint64_t bytes_published;
  uint64_t records_fetched;
  uint64_t bytes_fetched;
  uint64_t address_fetches;  // one for each neighborhood that it was the first here to use
} nabe_start_up_counts_t;
nabe_start_up_counts_t nabe_start_up_counts(void);

// Why this rank shares no memory with the first rank on its host, as a clause to follow "because".
// Null if it does.
const char* nabe_why_apart(void);

NABE_END_API
#endif
