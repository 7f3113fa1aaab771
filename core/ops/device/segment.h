// A device segment, as this process reaches it: its own, or a neighbour's that it has mapped.
// The owner describes it in shared memory, where the neighbours also sign when they map it.
#pragma once

#include "core/directory/block.h"
#include "core/launch/host/host_state.h"
#include "core/ops/device/copier.h"

namespace nabe::device {

class Devices;
using Uuid = std::array<unsigned char, sizeof(nabe_device_info::uuid)>;

struct Mapped {
  std::shared_ptr<Copier> copier;
  Held<void> held;  // null if the program owns the memory
  std::byte* base;
};

struct Description {
  Uuid device;
  std::optional<nabe_device_handle> handle;
  uint64_t allocation;                                 // that the handle is for
  FixedText<sizeof(nabe_plugin_error)> why_no_handle;  // empty if that is the user's choice
  // The owner must not free the memory while any of these has it mapped.
  std::array<std::atomic<bool>, kMaxRanksPerHost> mapped_by;  // by place in the neighborhood
};

inline Description& description_in(const Block& block) { return block.rows<Description>(1)[0]; }

// Both throw.
Mapped own_memory(const std::shared_ptr<Copier>& copier, void* address, size_t size);
Block describe(const Mapped& own, Job& job);

// Maps a neighbour's segment, or gives null and says why, once, if that is not the user's choice.
std::shared_ptr<const Mapped> map_described(Devices& devices, Description& description, Rank owner);

}  // namespace nabe::device
