// What the library calls itself. The smp and ofi packages differ only in these names.
#ifndef NABE_GEX_IDENTITY_H_
#define NABE_GEX_IDENTITY_H_

#include <gasnet_tools.h>

// A program that names no mode may have threads.
#if defined(GASNET_SEQ) + defined(GASNET_PAR) + defined(GASNET_PARSYNC) > 1
#error "define only one of GASNET_SEQ, GASNET_PAR and GASNET_PARSYNC"
#elif !defined(GASNET_SEQ) && !defined(GASNET_PARSYNC)
#undef GASNET_PAR  // a client may have defined it as nothing
#define GASNET_PAR 1
#define NABE_THREAD_MODEL "PAR"
#define GASNET_HIDDEN_AM_CONCURRENCY_LEVEL 1
#define GASNET_RCV_THREAD 1
#elif defined(GASNET_PARSYNC)
#undef GASNET_PARSYNC
#define GASNET_PARSYNC 1
#define NABE_THREAD_MODEL "PARSYNC"
#define GASNET_HIDDEN_AM_CONCURRENCY_LEVEL 0
#else
#undef GASNET_SEQ
#define GASNET_SEQ 1
#define NABE_THREAD_MODEL "SEQ"
#define GASNET_HIDDEN_AM_CONCURRENCY_LEVEL 0
#endif

#ifdef GASNET_CONDUIT_OFI
#define GASNET_OFI_CONDUIT 1
#define GASNET_CONDUIT_NAME OFI
#define GASNET_CONDUIT_NAME_STR "OFI"
#else
// Clients take these to mean that every rank is a neighbour; NABE_ANY_SHAPE withholds them.
#undef GASNET_CONDUIT_SMP
#ifndef NABE_ANY_SHAPE
#define GASNET_CONDUIT_SMP 1
#define GASNET_SMP_CONDUIT 1
#endif
#define GASNET_CONDUIT_NAME SMP
#define GASNET_CONDUIT_NAME_STR "SMP"
#endif

#define GASNET_CORE_NAME GASNET_CONDUIT_NAME
#define GASNET_CORE_NAME_STR GASNET_CONDUIT_NAME_STR
#define GASNET_CORE_VERSION 2025.8
#define GASNET_CORE_VERSION_STR "2025.8"
#define GASNET_EXTENDED_NAME NABE
#define GASNET_EXTENDED_NAME_STR "NABE"
#define GASNET_EXTENDED_VERSION GASNET_CORE_VERSION
#define GASNET_EXTENDED_VERSION_STR GASNET_CORE_VERSION_STR

#define GASNET_NDEBUG 1
#define GASNET_PSHM 1
#define GASNET_SEGMENT_FAST 1
#define GASNET_ALIGNED_SEGMENTS 0
#define GASNET_MAXNODES 0x7fffffffU
#define GASNET_MAXEPS 256
// For a program that takes these as its cue to include cuda.h, on a machine that has none.
#ifndef NABE_HIDE_MEMORY_KINDS
#define GASNET_HAVE_MK_CLASS_CUDA_UVA 1
#define GASNET_HAVE_MK_CLASS_MULTIPLE 1
#endif
#define GASNET_NATIVE_NP_ALLOC_REQ_MEDIUM 1
#define GASNET_NATIVE_NP_ALLOC_REP_MEDIUM 1

#define GASNET_CONFIG_STRING                                    \
  "RELEASE=2025.8.0,SPEC=0.19,CONDUIT=" GASNET_CONDUIT_NAME_STR \
  "(Nabe),THREADMODEL=" NABE_THREAD_MODEL ",SEGMENT=FAST,PTR=64bit,pshm,nodebug"

// Launchers search executables for these.
#define NABE_IDENTS                                                                    \
  "$GASNetConduitName: " GASNET_CONDUIT_NAME_STR                                       \
  " $\0$GASNetCoreLibraryName: " GASNET_CORE_NAME_STR                                  \
  " $\0$GASNetExtendedLibraryName: " GASNET_EXTENDED_NAME_STR                          \
  " $\0$GASNetThreadModel: GASNET_" NABE_THREAD_MODEL                                  \
  " $\0$GASNetSegment: GASNET_SEGMENT_FAST $\0$GASNetAPIVersion: 1 $\0$GASNetConfig: " \
  "(libnabe) " GASNET_CONFIG_STRING " $"

#endif
