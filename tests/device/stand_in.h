// What the stand-in for NVIDIA's driver offers tests, besides the driver's own calls.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

namespace nabe::stand_in {

inline constexpr int kDevices = 2;
inline constexpr size_t kDeviceMemory = size_t{1} << 30;  // for each process

// This process's.
struct Counts {
  // What it holds now.
  int64_t contexts, allocations, mappings, pins, streams, events;
  // The bytes that it has copied.
  uint64_t within_devices, with_pinned, with_pageable;
};

extern "C" {
[[gnu::visibility("default")]] Counts stand_in_counts();
// Where the CPU can reach a device address, as a network card would; or null.
[[gnu::visibility("default")]] void* stand_in_backing(const void* address);
// As the real driver does, which keeps the memory until the last process has unmapped it.
[[gnu::visibility("default")]] void stand_in_allow_freeing_mapped_memory(bool allow);
}

// One of those, or null under a real driver.
template <class Function>
Function* find(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(driver ? dlsym(driver, name) : nullptr);
}

}  // namespace nabe::stand_in
