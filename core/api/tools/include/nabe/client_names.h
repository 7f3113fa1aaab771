// Names outside GASNet's documented prefixes that its clients use, each with a client that needs
// it. Nothing in Nabe depends on them, and one that a client could also define yields to the
// client's.
#ifndef NABE_CLIENT_NAMES_H_
#define NABE_CLIENT_NAMES_H_

// GASNet's tests, UPC++ and Caffeine use these headers' names without including them.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../gasnet_portable_platform.h"
#include "tools_annotations.h"
#include "tools_mode.h"
#include "tools_system.h"

// UPC++, Caffeine and GASNet's tests.
#ifndef if_pf
#define if_pf(condition) if (GASNETT_PREDICT_FALSE(condition))
#endif
#ifndef if_pt
#define if_pt(condition) if (GASNETT_PREDICT_TRUE(condition))
#endif

// Caffeine.
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

// UPC++ and GASNet's tests.
#ifndef _STRINGIFY
#define _STRINGIFY(tokens) PLATFORM_STRINGIFY(tokens)
#endif
#ifndef _CONCAT
#define NABE_PASTE_TOKENS(a, b) a##b
#define _CONCAT(a, b) NABE_PASTE_TOKENS(a, b)
#endif

// GASNet's tests. Without the HAVE_ names they skip their threads and mappings in silence.
#ifndef PRIuSZ
#define PRIuSZ "zu"
#endif
#ifndef SIZEOF_INT
#define SIZEOF_INT 4
#endif
#ifndef HAVE_PTHREAD_H
#define HAVE_PTHREAD_H 1
#endif
#ifndef HAVE_MMAP
#define HAVE_MMAP 1
#endif

// Chapel and GASNet's tests size their pools of threads by these. Nabe itself sets no limit.
#ifndef GASNETI_MAX_THREADS
#define GASNETI_MAX_THREADS (NABE_THREADED ? 256 : 1)
#endif
#define GASNETT_MAX_THREADS GASNETI_MAX_THREADS

// GASNet's barrier test. It works only where gasnet_coll.h is included.
#define gex_Coll_BarrierBlocking(team, flags) gex_Event_Wait(gex_Coll_BarrierNB(team, flags))

// Programs that name their host in log lines as GASNet does.
#define gasneti_gethostname gasnett_gethostname

// UPC++, in releases after 2021.
#define gasneti_builtin_unreachable gasnett_unreachable

#endif  // NABE_CLIENT_NAMES_H_
