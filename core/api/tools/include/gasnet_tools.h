// The GASNet tools: timers, atomics, locks and other plumbing that needs no job.
// Stands alone and never includes gasnetex.h. Its parameters and members begin with an underscore,
// which keeps them clear of a client's macros.
#ifndef NABE_GASNET_TOOLS_H_
#define NABE_GASNET_TOOLS_H_

#include "gasnet_config.h"
#include "gasnet_portable_platform.h"
#include "nabe/client_names.h"
#include "nabe/tools_annotations.h"
#include "nabe/tools_atomics.h"
#include "nabe/tools_bytes.h"
#include "nabe/tools_environment.h"
#include "nabe/tools_errors.h"
#include "nabe/tools_fences.h"
#include "nabe/tools_system.h"
#include "nabe/tools_threads.h"
#include "nabe/tools_time.h"
#include "nabe/tools_trace.h"

#endif  // NABE_GASNET_TOOLS_H_
