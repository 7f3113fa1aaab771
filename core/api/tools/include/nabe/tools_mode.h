// Whether the including file may have threads. It may, unless it says otherwise.
// The answer picks instructions, never a layout, so one library serves both kinds of client.
#ifndef NABE_TOOLS_MODE_H_
#define NABE_TOOLS_MODE_H_

#if !defined(GASNETT_THREAD_SAFE) && (defined(GASNET_PAR) || defined(GASNET_PARSYNC) || \
                                      !(defined(GASNET_SEQ) || defined(GASNETT_THREAD_SINGLE)))
#define GASNETT_THREAD_SAFE 1
#endif

#ifdef GASNETT_THREAD_SAFE
#undef GASNETT_THREAD_SAFE  // a client may have defined it as nothing
#undef GASNETT_THREAD_SINGLE
#define GASNETT_THREAD_SAFE 1
#define GASNETT_THREAD_MODEL PAR
#define NABE_THREADED 1
#else
#undef GASNETT_THREAD_SINGLE
#define GASNETT_THREAD_SINGLE 1
#define GASNETT_THREAD_MODEL SEQ
#define NABE_THREADED 0
#endif

#endif  // NABE_TOOLS_MODE_H_
