// Memory kinds. Besides GEX_MK_HOST, Nabe has GEX_MK_CLASS_CUDA_UVA; docs/devices.md is the manual.
#ifndef _GASNET_MK_H
#define _GASNET_MK_H

#include "gasnetex.h"

NABE_BEGIN_API

typedef enum {
  GEX_MK_CLASS_HOST,
  GEX_MK_CLASS_CUDA_UVA,
  GEX_MK_CLASS_HIP,
  GEX_MK_CLASS_ZE
} gex_MK_Class_t;

typedef struct {
  uint64_t gex_flags;
  gex_MK_Class_t gex_class;
  union {
    struct {
      int gex_CUdevice;
    } gex_class_cuda_uva;
    struct {
      int gex_hipDevice;
    } gex_class_hip;
    struct {
      void* gex_zeDevice;
      void* gex_zeContext;
      uint32_t gex_zeMemoryOrdinal;
    } gex_class_ze;
  } gex_args;
} gex_MK_Create_args_t;

// Returns GASNET_ERR_BAD_ARG, and prints why, for another class, or with no driver or no such
// device.
int gex_MK_Create(gex_MK_t* _kind, gex_Client_t _client, const gex_MK_Create_args_t* _args,
                  gex_Flags_t _flags);
// The kind's segments stay usable.
void gex_MK_Destroy(gex_MK_t _kind, gex_Flags_t _flags);

gex_MK_Class_t gex_MK_QueryClass(gex_MK_t _kind);
// These four do not take GEX_MK_HOST.
gex_Client_t gex_MK_QueryClient(gex_MK_t _kind);
gex_Flags_t gex_MK_QueryFlags(gex_MK_t _kind);
void gex_MK_SetCData(gex_MK_t _kind, const void* _data);
void* gex_MK_QueryCData(gex_MK_t _kind);

NABE_END_API
#endif
