// A strict stand-in for libcuda.so.1. Its device addresses fault when the CPU touches them. A copy
// moves no byte until it is asked about, some time later. What the real driver leaves undefined,
// such as freeing memory that a copy or another process still uses, aborts.
//
// CUDA_VISIBLE_DEVICES is a list of digits. STAND_IN_REFUSES names calls that always fail.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "net/cuda/driver.h"
#include "tests/device/stand_in.h"

using Clock = std::chrono::steady_clock;

namespace nabe::net::cuda {

struct OpaqueContext {
  int users = 0;
  size_t allocated = 0;
};

struct OpaqueStream {
  struct Copy {
    Address to, from;
    size_t size;
    Clock::time_point due;
  };
  std::deque<Copy> copies;
  uint64_t finished = 0;
};

struct OpaqueEvent {
  Stream stream = nullptr;
  uint64_t after = 0;  // that many copies
};

#define NABE_DECLARE(name, ...) extern "C" [[gnu::visibility("default")]] Result name(__VA_ARGS__);
NABE_EACH_CUDA_CALL(NABE_DECLARE)
#undef NABE_DECLARE

namespace {

constexpr auto kInvalidValue = static_cast<Result>(1);
constexpr auto kOutOfMemory = static_cast<Result>(2);
constexpr auto kInvalidDevice = static_cast<Result>(101);
constexpr auto kInvalidContext = static_cast<Result>(201);
constexpr auto kNotSupported = static_cast<Result>(801);

constexpr auto kCopyTime = std::chrono::microseconds(40);
// Before an allocation's bytes in its file. It counts the processes that have mapped it.
constexpr size_t kHeader = 1 << 16;

// What an IPC handle holds.
struct Shared {
  pid_t pid;
  int file;
  int device;
  size_t size;
  uint64_t id;
};

// Device memory, or pinned host memory.
struct Range {
  std::atomic<int>& importers() const { return *reinterpret_cast<std::atomic<int>*>(file); }

  size_t size;
  std::byte* file = nullptr;  // mapped here; null for host memory
  Shared shared = {};
  int opened = 0;  // how often, if it is another process's
};

struct State {
  std::recursive_mutex mutex;
  std::vector<int> visible;
  std::array<OpaqueContext, stand_in::kDevices> contexts;
  std::map<Address, Range> ranges;
  std::set<Stream> streams;
  stand_in::Counts counts = {};
  uint64_t last_id = 0;
  bool frees_mapped = false;
};
State& state = *new State;  // threads go on calling at exit

thread_local std::array<Context, 8> context_stack;
thread_local size_t context_depth = 0;

[[noreturn]] void misuse(const char* what) {
  std::fprintf(stderr, "stand-in driver: %s\n", what);
  std::abort();
}

int current_device() {
  return static_cast<int>(context_stack[context_depth - 1] - state.contexts.data());
}

bool is_visible(int device) { return std::ranges::count(state.visible, device) != 0; }

// Runs a call that needs a current context.
template <class Body>
Result with_context(const char* call, Body&& body) {
  const std::lock_guard lock(state.mutex);
  if (context_depth == 0) return kInvalidContext;
  if (context_stack[context_depth - 1]->users == 0) misuse("a released context is in use");
  const char* refused = std::getenv("STAND_IN_REFUSES");
  return refused && std::strstr(refused, call) ? kNotSupported : body();
}

// The range that overlaps these bytes, if any does.
std::pair<const Address, Range>* overlapping(Address address, size_t size) {
  auto found = state.ranges.lower_bound(address + size);
  if (found == state.ranges.begin()) return nullptr;
  --found;
  return found->first + found->second.size > address ? &*found : nullptr;
}

void* backing(Address address) {
  const auto* range = overlapping(address, 1);
  if (!range || !range->second.file) return reinterpret_cast<void*>(address);
  return range->second.file + kHeader + (address - range->first);
}

Address add_device_memory(int file, const Shared& shared, int opened) {
  void* mapped = mmap(nullptr, kHeader + shared.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  void* address = mmap(nullptr, shared.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED || address == MAP_FAILED) misuse("cannot map device memory");
  state.ranges[reinterpret_cast<Address>(address)] = {shared.size, static_cast<std::byte*>(mapped),
                                                      shared, opened};
  return reinterpret_cast<Address>(address);
}

void remove_range(Address address) {
  const Range range = state.ranges.at(address);
  for (const OpaqueStream* stream : state.streams) {
    for (const OpaqueStream::Copy& copy : stream->copies) {
      if (copy.to - address < range.size || copy.from - address < range.size)
        misuse("memory is given back while a copy uses it");
    }
  }
  state.ranges.erase(address);
  if (!range.file) return;
  munmap(range.file, kHeader + range.size);
  munmap(reinterpret_cast<void*>(address), range.size);
}

// Does the copies that are due by then.
void run(Stream stream, Clock::time_point time) {
  for (auto& copies = stream->copies; !copies.empty() && copies.front().due <= time;) {
    std::memmove(backing(copies.front().to), backing(copies.front().from), copies.front().size);
    copies.pop_front();
    ++stream->finished;
  }
}

}  // namespace

Result cuInit(unsigned /*flags*/) {
  const std::lock_guard lock(state.mutex);
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  state.visible.clear();
  for (const char digit : std::string(list ? list : "0,1")) {
    if (digit >= '0' && digit < '0' + stand_in::kDevices) state.visible.push_back(digit - '0');
  }
  return state.visible.empty() ? kNoDevice : kSuccess;
}

Result cuGetErrorString(Result result, const char** text) {
  *text = result == kOutOfMemory    ? "out of memory"
          : result == kNotSupported ? "operation not supported"
                                    : "invalid argument";
  return kSuccess;
}

Result cuDeviceGetCount(int* count) {
  const std::lock_guard lock(state.mutex);
  *count = static_cast<int>(state.visible.size());
  return kSuccess;
}

Result cuDeviceGet(int* device, int number) {
  const std::lock_guard lock(state.mutex);
  if (static_cast<size_t>(number) >= state.visible.size()) return kInvalidDevice;
  *device = state.visible[number];
  return kSuccess;
}

Result cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Stand-in GPU");
  return kSuccess;
}

Result cuDeviceGetPCIBusId(char* bus, int size, int device) {
  std::snprintf(bus, size, "0000:%02X:00.0", 0xa0 + device);
  return kSuccess;
}

Result cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
  std::memset(uuid, 1 + device, 16);
  return kSuccess;
}

Result cuDeviceTotalMem_v2(size_t* size, int /*device*/) {
  *size = stand_in::kDeviceMemory;
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(Context* context, int device) {
  const std::lock_guard lock(state.mutex);
  ++(*context = &state.contexts.at(device))->users;
  ++state.counts.contexts;
  return kSuccess;
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  const std::lock_guard lock(state.mutex);
  if (--state.contexts.at(device).users < 0) misuse("a context is released too often");
  --state.counts.contexts;
  return kSuccess;
}

Result cuCtxPushCurrent_v2(Context context) {
  context_stack.at(context_depth++) = context;
  return kSuccess;
}

Result cuCtxPopCurrent_v2(Context* context) {
  if (context_depth == 0) return kInvalidContext;
  *context = context_stack[--context_depth];
  return kSuccess;
}

Result cuMemAlloc_v2(Address* address, size_t size) {
  return with_context(__func__, [&] {
    size_t& allocated = state.contexts[current_device()].allocated;
    if (size > stand_in::kDeviceMemory - allocated) return kOutOfMemory;
    allocated += size;
    const int file = memfd_create("stand-in-device", MFD_CLOEXEC);
    if (ftruncate(file, static_cast<off_t>(kHeader + size)) != 0) misuse("cannot make a file");
    *address =
        add_device_memory(file, {getpid(), file, current_device(), size, ++state.last_id}, 0);
    ++state.counts.allocations;
    return kSuccess;
  });
}

Result cuMemFree_v2(Address address) {
  return with_context(__func__, [&] {
    const Range range = state.ranges.at(address);
    if (!range.file || range.opened != 0) misuse("what is freed was not allocated");
    if (range.importers() != 0 && !state.frees_mapped)
      misuse("memory is freed while another process has it mapped");
    remove_range(address);
    close(range.shared.file);
    state.contexts[range.shared.device].allocated -= range.size;
    --state.counts.allocations;
    return kSuccess;
  });
}

Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** values,
                              Address address) {
  const std::lock_guard lock(state.mutex);
  const auto* found = overlapping(address, 1);
  for (unsigned i = 0; found && i < count; ++i) {
    const auto& [start, range] = *found;
    const auto give = [&](auto value) { std::memcpy(values[i], &value, sizeof value); };
    if (attributes[i] == kMemoryType) give(range.file ? kDeviceMemory : 1U);
    if (attributes[i] == kRangeStart) give(start);
    if (attributes[i] == kRangeSize) give(range.size);
    if (attributes[i] == kBufferId) give(range.shared.id);
    if (attributes[i] == kDeviceOrdinal) {
      give(static_cast<int>(std::ranges::find(state.visible, range.shared.device) -
                            state.visible.begin()));
    }
  }
  return kSuccess;
}

Result cuPointerSetAttribute(const void* /*value*/, PointerAttribute /*attribute*/,
                             Address address) {
  return with_context(__func__, [&] { return overlapping(address, 1) ? kSuccess : kInvalidValue; });
}

Result cuIpcGetMemHandle(IpcHandle* handle, Address address) {
  return with_context(__func__, [&] {
    std::memcpy(handle, &state.ranges.at(address).shared, sizeof(Shared));
    return kSuccess;
  });
}

Result cuIpcOpenMemHandle_v2(Address* address, IpcHandle handle, unsigned /*flags*/) {
  return with_context(__func__, [&] {
    Shared shared = {};
    std::memcpy(&shared, &handle, sizeof shared);
    if (shared.pid == getpid()) return kInvalidContext;
    if (!is_visible(shared.device)) return kInvalidDevice;
    for (auto& [start, range] : state.ranges) {
      if (range.shared.pid != shared.pid || range.shared.id != shared.id) continue;
      ++range.opened;
      *address = start;
      return kSuccess;
    }
    const std::string path =
        "/proc/" + std::to_string(shared.pid) + "/fd/" + std::to_string(shared.file);
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return kInvalidValue;
    *address = add_device_memory(file, shared, 1);
    close(file);
    ++state.ranges[*address].importers();
    ++state.counts.mappings;
    return kSuccess;
  });
}

Result cuIpcCloseMemHandle(Address address) {
  return with_context(__func__, [&] {
    Range& range = state.ranges.at(address);
    if (range.opened == 0) misuse("what is unmapped was not mapped");
    if (--range.opened != 0) return kSuccess;
    --range.importers();
    remove_range(address);
    --state.counts.mappings;
    return kSuccess;
  });
}

Result cuMemHostRegister_v2(void* address, size_t size, unsigned /*flags*/) {
  return with_context(__func__, [&] {
    if (overlapping(reinterpret_cast<Address>(address), size)) return kInvalidValue;
    state.ranges[reinterpret_cast<Address>(address)] = {size};
    ++state.counts.pins;
    return kSuccess;
  });
}

Result cuMemHostUnregister(void* address) {
  return with_context(__func__, [&] {
    remove_range(reinterpret_cast<Address>(address));
    --state.counts.pins;
    return kSuccess;
  });
}

Result cuStreamCreate(Stream* stream, unsigned /*flags*/) {
  return with_context(__func__, [&] {
    state.streams.insert(*stream = new OpaqueStream);
    ++state.counts.streams;
    return kSuccess;
  });
}

Result cuStreamDestroy_v2(Stream stream) {
  return with_context(__func__, [&] {
    if (!stream->copies.empty()) misuse("a stream is destroyed while it copies");
    state.streams.erase(stream);
    delete stream;
    --state.counts.streams;
    return kSuccess;
  });
}

Result cuStreamQuery(Stream stream) {
  return with_context(__func__, [&] {
    run(stream, Clock::now());
    return stream->copies.empty() ? kSuccess : kNotReady;
  });
}

Result cuStreamSynchronize(Stream stream) {
  return with_context(__func__, [&] {
    run(stream, Clock::time_point::max());
    return kSuccess;
  });
}

Result cuMemcpyAsync(Address to, Address from, size_t size, Stream stream) {
  return with_context(__func__, [&] {
    uint64_t* count = &state.counts.within_devices;
    for (const Address address : {to, from}) {
      const auto* found = overlapping(address, size);
      if (found && (address < found->first || address + size > found->first + found->second.size))
        return kInvalidValue;
      if (!found || !found->second.file)
        count = found ? &state.counts.with_pinned : &state.counts.with_pageable;
    }
    *count += size;
    stream->copies.push_back({to, from, size, Clock::now() + kCopyTime});
    return kSuccess;
  });
}

Result cuEventCreate(Event* event, unsigned /*flags*/) {
  return with_context(__func__, [&] {
    *event = new OpaqueEvent;
    ++state.counts.events;
    return kSuccess;
  });
}

Result cuEventDestroy_v2(Event event) {
  return with_context(__func__, [&] {
    delete event;
    --state.counts.events;
    return kSuccess;
  });
}

Result cuEventRecord(Event event, Stream stream) {
  return with_context(__func__, [&] {
    *event = {stream, stream->finished + stream->copies.size()};
    return kSuccess;
  });
}

Result cuEventQuery(Event event) {
  return with_context(__func__, [&] {
    // No copy after the event may land because of this.
    OpaqueStream& stream = *event->stream;
    if (stream.finished < event->after)
      run(&stream, std::min(Clock::now(), stream.copies[event->after - stream.finished - 1].due));
    return stream.finished >= event->after ? kSuccess : kNotReady;
  });
}

}  // namespace nabe::net::cuda

namespace nabe::stand_in {

Counts stand_in_counts() {
  const std::lock_guard lock(net::cuda::state.mutex);
  return net::cuda::state.counts;
}

void stand_in_allow_freeing_mapped_memory(bool allow) {
  const std::lock_guard lock(net::cuda::state.mutex);
  net::cuda::state.frees_mapped = allow;
}

void* stand_in_backing(const void* address) {
  const std::lock_guard lock(net::cuda::state.mutex);
  void* backing = net::cuda::backing(reinterpret_cast<net::cuda::Address>(address));
  return backing == address ? nullptr : backing;
}

}  // namespace nabe::stand_in
