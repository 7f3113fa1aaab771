// GASNet-EX, as Nabe provides it. docs/compatibility.md lists where the two differ.
#ifndef _GASNETEX_H
#define _GASNETEX_H

#include <gasnet_tools.h>

#include "gasnet_fwd.h"
#include "nabe/gex_am.h"
#include "nabe/gex_events.h"
#include "nabe/gex_format.h"
#include "nabe/gex_job.h"
#include "nabe/gex_negotiated.h"
#include "nabe/gex_rma.h"
#include "nabe/gex_segments.h"
#include "nabe/gex_teams.h"

#endif
