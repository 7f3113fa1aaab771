// The part of NVIDIA's driver API that Nabe calls, declared here so that building needs no toolkit.
// The names are libcuda's exported symbols, whose meaning never changes; CUDA 11.4 has them all.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nabe::net::cuda {

using Address = uintptr_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;

struct IpcHandle {
  unsigned char bytes[64];
};

enum Result : int { kSuccess = 0, kNoDevice = 100, kNotReady = 600 };

enum PointerAttribute : int {
  kMemoryType = 2,     // unsigned
  kSyncMemops = 6,     // unsigned
  kBufferId = 7,       // uint64_t
  kIsManaged = 8,      // unsigned
  kDeviceOrdinal = 9,  // int
  kRangeStart = 11,    // Address
  kRangeSize = 12,     // size_t
};

inline constexpr unsigned kDeviceMemory = 2;  // a memory type
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kIpcLazyPeerAccess = 1;

// X(name, parameters...)
#define NABE_EACH_CUDA_CALL(X)                                                             \
  X(cuInit, unsigned flags)                                                                \
  X(cuGetErrorString, Result result, const char** text)                                    \
  X(cuDeviceGetCount, int* count)                                                          \
  X(cuDeviceGet, int* device, int number)                                                  \
  X(cuDeviceGetName, char* name, int size, int device)                                     \
  X(cuDeviceGetPCIBusId, char* bus, int size, int device)                                  \
  X(cuDeviceGetUuid_v2, unsigned char* uuid, int device)                                   \
  X(cuDeviceTotalMem_v2, size_t* size, int device)                                         \
  X(cuDevicePrimaryCtxRetain, Context* context, int device)                                \
  X(cuDevicePrimaryCtxRelease_v2, int device)                                              \
  X(cuCtxPushCurrent_v2, Context context)                                                  \
  X(cuCtxPopCurrent_v2, Context* context)                                                  \
  X(cuMemAlloc_v2, Address* address, size_t size)                                          \
  X(cuMemFree_v2, Address address)                                                         \
  X(cuPointerGetAttributes, unsigned count, PointerAttribute* attributes, void** values,   \
    Address address)                                                                       \
  X(cuPointerSetAttribute, const void* value, PointerAttribute attribute, Address address) \
  X(cuIpcGetMemHandle, IpcHandle* handle, Address address)                                 \
  X(cuIpcOpenMemHandle_v2, Address* address, IpcHandle handle, unsigned flags)             \
  X(cuIpcCloseMemHandle, Address address)                                                  \
  X(cuMemHostRegister_v2, void* address, size_t size, unsigned flags)                      \
  X(cuMemHostUnregister, void* address)                                                    \
  X(cuStreamCreate, Stream* stream, unsigned flags)                                        \
  X(cuStreamDestroy_v2, Stream stream)                                                     \
  X(cuStreamQuery, Stream stream)                                                          \
  X(cuStreamSynchronize, Stream stream)                                                    \
  X(cuMemcpyAsync, Address to, Address from, size_t size, Stream stream)                   \
  X(cuEventCreate, Event* event, unsigned flags)                                           \
  X(cuEventDestroy_v2, Event event)                                                        \
  X(cuEventRecord, Event event, Stream stream)                                             \
  X(cuEventQuery, Event event)

struct Driver {
#define NABE_POINTER(name, ...) Result (*name)(__VA_ARGS__);
  NABE_EACH_CUDA_CALL(NABE_POINTER)
#undef NABE_POINTER
};

// Loads libcuda.so.1 on first use, or throws.
const Driver& driver();

// Throws unless the result is success. `what` completes the words "CUDA cannot".
void check(Result result, const char* what);

}  // namespace nabe::net::cuda
