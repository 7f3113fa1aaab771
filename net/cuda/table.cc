// The device plugin for CUDA. A device is its primary context, which the runtime API also uses, so
// the program's kernels and allocations live in the same one.
#include <nabe/device_plugin.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#include "net/boundary.h"
#include "net/cuda/driver.h"

struct nabe_device {
  int number;
  int id = 0;
  nabe::net::cuda::Context context = nullptr;
};

namespace nabe::net::cuda {
namespace {

using Status = nabe_plugin_status;
using Error = nabe_plugin_error;

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
Stream stream_of(nabe_device_stream* stream) { return reinterpret_cast<Stream>(stream); }
Event event_of(nabe_device_event* event) { return reinterpret_cast<Event>(event); }

Status enter(nabe_device* device, Error* error) {
  return status_of(error,
                   [&] { check(driver().cuCtxPushCurrent_v2(device->context), "use the device"); });
}

void leave(nabe_device* /*device*/) {
  Context left = nullptr;
  driver().cuCtxPopCurrent_v2(&left);
}

// Runs `work` with the device's context current.
template <class Work>
Status on(nabe_device* device, Error* error, Work&& work) {
  if (enter(device, error) != NABE_PLUGIN_OK) return NABE_PLUGIN_FAILED;
  const Status status = status_of(error, work);
  leave(device);
  return status;
}

// For work about whose failure nothing can be done.
template <class Work>
void quietly_on(nabe_device* device, Work&& work) {
  Error ignored;
  on(device, &ignored, work);
}

bool is_ready(Result result) {
  if (result != kNotReady) check(result, "finish a copy");
  return result == kSuccess;
}

// What the driver knows of an address. The type is zero for one that it has never seen.
struct Pointer {
  explicit Pointer(const void* address) {
    std::array names = {kMemoryType, kIsManaged, kDeviceOrdinal,
                        kRangeStart, kRangeSize, kBufferId};
    std::array<void*, names.size()> values = {&type, &managed, &number, &start, &size, &id};
    check(driver().cuPointerGetAttributes(names.size(), names.data(), values.data(),
                                          address_of(address)),
          "tell what memory an address is in");
  }

  unsigned type = 0;
  unsigned managed = 0;
  int number = 0;
  Address start = 0;  // of its allocation
  size_t size = 0;
  uint64_t id = 0;
};

Status count(int* devices, Error* error) {
  return status_of(error, [&] {
    *devices = 0;
    const Result started = driver().cuInit(0);
    if (started == kNoDevice) return;
    check(started, "start");
    check(driver().cuDeviceGetCount(devices), "count the devices");
  });
}

Status describe(int number, nabe_device_info* info, Error* error) {
  return status_of(error, [&] {
    constexpr const char* kWhat = "describe the device";
    int id = 0;
    check(driver().cuDeviceGet(&id, number), kWhat);
    check(driver().cuDeviceGetName(info->name, sizeof info->name, id), kWhat);
    check(driver().cuDeviceGetPCIBusId(info->bus, sizeof info->bus, id), kWhat);
    check(driver().cuDeviceGetUuid_v2(info->uuid, id), kWhat);
    check(driver().cuDeviceTotalMem_v2(&info->memory, id), kWhat);
  });
}

Status open(int number, nabe_device** opened, Error* error) {
  return status_of(error, [&] {
    auto device = std::make_unique<nabe_device>(number);
    check(driver().cuDeviceGet(&device->id, number), "open the device");
    check(driver().cuDevicePrimaryCtxRetain(&device->context, device->id), "open the device");
    *opened = device.release();
  });
}

void close(nabe_device* device) {
  driver().cuDevicePrimaryCtxRelease_v2(device->id);
  delete device;
}

Status allocate(nabe_device* device, size_t size, void** address, Error* error) {
  return on(device, error, [&] {
    Address allocated = 0;
    check(driver().cuMemAlloc_v2(&allocated, size), "allocate it");
    *address = reinterpret_cast<void*>(allocated);
  });
}

void release(nabe_device* device, void* address) {
  quietly_on(device, [&] { driver().cuMemFree_v2(address_of(address)); });
}

Status adopt(nabe_device* device, void* address, size_t size, Error* error) {
  return on(device, error, [&] {
    const Pointer pointer(address);
    if (pointer.managed) throw std::runtime_error("it is managed memory, which can move");
    if (pointer.type != kDeviceMemory) throw std::runtime_error("it is not device memory");
    if (pointer.number != device->number)
      throw std::runtime_error("it is on device " + std::to_string(pointer.number));
    if (const size_t room = pointer.start + pointer.size - address_of(address); size > room)
      throw std::runtime_error("its allocation ends after " + std::to_string(room) + " bytes");
    // Memory from cuMemMap has no such attribute, and is usable all the same.
    const unsigned yes = 1;
    driver().cuPointerSetAttribute(&yes, kSyncMemops, address_of(address));
  });
}

uint64_t identify(nabe_device* device, const void* address) {
  uint64_t id = 0;
  quietly_on(device, [&] { id = Pointer(address).id; });
  return id;
}

Status share(nabe_device* device, void* address, nabe_device_handle* handle, Error* error) {
  return on(device, error, [&] {
    const Address start = Pointer(address).start;
    IpcHandle ipc = {};
    check(driver().cuIpcGetMemHandle(&ipc, start), "share the memory");
    std::ranges::copy(ipc.bytes, handle->bytes);
    handle->offset = address_of(address) - start;
  });
}

Status map(nabe_device* device, const nabe_device_handle* handle, void** address, Error* error) {
  return on(device, error, [&] {
    IpcHandle ipc = {};
    std::ranges::copy(handle->bytes, ipc.bytes);
    Address start = 0;
    check(driver().cuIpcOpenMemHandle_v2(&start, ipc, kIpcLazyPeerAccess), "map the memory");
    *address = reinterpret_cast<void*>(start + handle->offset);
  });
}

void unmap(nabe_device* device, const nabe_device_handle* handle, void* address) {
  quietly_on(device, [&] { driver().cuIpcCloseMemHandle(address_of(address) - handle->offset); });
}

Status pin(nabe_device* device, void* address, size_t size, Error* error) {
  return on(device, error,
            [&] { check(driver().cuMemHostRegister_v2(address, size, 0), "pin host memory"); });
}

void unpin(nabe_device* device, void* address) {
  quietly_on(device, [&] { driver().cuMemHostUnregister(address); });
}

Status create_stream(nabe_device* device, nabe_device_stream** stream, Error* error) {
  return on(device, error, [&] {
    Stream created = nullptr;
    check(driver().cuStreamCreate(&created, kStreamNonBlocking), "create a stream");
    *stream = reinterpret_cast<nabe_device_stream*>(created);
  });
}

void destroy_stream(nabe_device* device, nabe_device_stream* stream) {
  quietly_on(device, [&] { driver().cuStreamDestroy_v2(stream_of(stream)); });
}

Status copy(nabe_device* device, nabe_device_stream* stream, void* to, const void* from,
            size_t size, Error* error) {
  return on(device, error, [&] {
    check(driver().cuMemcpyAsync(address_of(to), address_of(from), size, stream_of(stream)),
          "start a copy");
  });
}

Status test_stream(nabe_device* device, nabe_device_stream* stream, Error* error) {
  return on(device, error, [&] { return is_ready(driver().cuStreamQuery(stream_of(stream))); });
}

Status wait_stream(nabe_device* device, nabe_device_stream* stream, Error* error) {
  return on(device, error,
            [&] { check(driver().cuStreamSynchronize(stream_of(stream)), "finish a copy"); });
}

Status create_event(nabe_device* device, nabe_device_event** event, Error* error) {
  return on(device, error, [&] {
    Event created = nullptr;
    check(driver().cuEventCreate(&created, kEventWithoutTiming), "create an event");
    *event = reinterpret_cast<nabe_device_event*>(created);
  });
}

void destroy_event(nabe_device* device, nabe_device_event* event) {
  quietly_on(device, [&] { driver().cuEventDestroy_v2(event_of(event)); });
}

Status record_event(nabe_device* device, nabe_device_event* event, nabe_device_stream* stream,
                    Error* error) {
  return on(device, error, [&] {
    check(driver().cuEventRecord(event_of(event), stream_of(stream)), "record an event");
  });
}

Status test_event(nabe_device* device, nabe_device_event* event, Error* error) {
  return on(device, error, [&] { return is_ready(driver().cuEventQuery(event_of(event))); });
}

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_device_plugin nabe_device_table = {
    .version = NABE_PLUGIN_VERSION,
    .count = count,
    .describe = describe,
    .open = open,
    .close = close,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .adopt = adopt,
    .identify = identify,
    .share = share,
    .map = map,
    .unmap = unmap,
    .pin = pin,
    .unpin = unpin,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .copy = copy,
    .test_stream = test_stream,
    .wait_stream = wait_stream,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .test_event = test_event,
};

}  // namespace nabe::net::cuda
