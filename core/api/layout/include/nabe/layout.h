// What a tool may ask beyond gasnetex.h: how its job was started, and what joins the ranks.
// None of these communicates, and each text lasts as long as the process.
#ifndef NABE_LAYOUT_H_
#define NABE_LAYOUT_H_

#include <nabe/gex_base.h>

NABE_BEGIN_API

// The library's release, such as "0.2.1". Only this call works before gex_Client_Init.
const char* nabe_version(void);

// "nabe" (`nabe run` or GASNET_PSHM_NODES), "pmix" (mpirun, prterun or srun), or "none".
const char* nabe_launcher(void);

// What carries traffic between neighborhoods, such as "fabric" and "tcp", and this rank's address
// there. Each is null in a job of one neighborhood.
const char* nabe_network_plugin(void);
const char* nabe_network_provider(void);
const char* nabe_network_address(void);

// Why this rank shares no memory with the first rank on its host, as a clause to follow "because".
// Null if it does.
const char* nabe_why_apart(void);

NABE_END_API
#endif
