#include "core/segment/device_segments.h"

#include <map>

#include "core/device/segment.h"
#include "core/job/fail.h"
#include "core/rma/device_rma.h"

namespace nabe::segments {
namespace {

struct Kinds {
  std::mutex mutex;
  std::map<const void*, std::unique_ptr<MemoryKind>> live;
};

Kinds& kinds() { return per_job<Kinds>(); }

std::string cannot_use(const device::Device& device, const void* address, size_t size) {
  const std::string name = format_text("device %d (%s)", device.number(), device.info().name);
  if (address)
    return format_text("the %zu bytes at %p cannot be a segment on %s", size, address,
                       name.c_str());
  return format_text("a segment of %s does not fit on %s, which has %s in all",
                     format_bytes(size).c_str(), name.c_str(),
                     format_bytes(device.info().memory).c_str());
}

void expose_to_card(Segment& segment, const device::Device& device) {
  const auto current = device.make_current();
  std::string why_not;
  segment.window =
      link::the_link->expose_device(device.number(), segment.memory, segment.key, why_not);
  static std::atomic_flag warned;
  if (why_not.empty() || job().layout().hosts.my_index() != 0 || warned.test_and_set()) return;
  warn(nullptr,
       "NABE_GPUDIRECT is set, but a device segment's data goes through host buffers: " + why_not);
}

}  // namespace

MemoryKind& create_kind(int device_number) {
  auto kind = std::make_unique<MemoryKind>();
  try {
    kind->copier = device::open_devices().open(device_number);
  } catch (const std::runtime_error& error) {
    throw Refusal(Refusal::kBadArgument, error.what());
  }
  const std::lock_guard lock(kinds().mutex);
  const void* handle = kind.get();
  return *(kinds().live[handle] = std::move(kind));
}

MemoryKind& live_kind(const void* handle) {
  const std::lock_guard lock(kinds().mutex);
  const auto found = kinds().live.find(handle);
  if (found != kinds().live.end()) return *found->second;
  throw Refusal(Refusal::kBadArgument, "the kind is not from gex_MK_Create, or has been destroyed");
}

void destroy_kind(const MemoryKind& kind) {
  const std::lock_guard lock(kinds().mutex);
  kinds().live.erase(&kind);
}

void put_on_device(Segment& segment, const MemoryKind& kind, void* address, size_t size) {
  const device::Device& device = kind.copier->device();
  try {
    segment.on_device =
        std::make_shared<device::Mapped>(device::own_memory(kind.copier, address, size));
  } catch (const std::runtime_error& error) {
    throw Refusal(address ? Refusal::kBadArgument : Refusal::kResource,
                  cannot_use(device, address, size) + ": " + error.what());
  }
  segment.memory = {segment.on_device->base, size};
  segment.block = device::describe(*segment.on_device);
  segment.key = link::kUnexposed;
  if (link::the_link && job().settings().gpudirect) expose_to_card(segment, device);
}

bool is_shared_and_freed(const Segment& segment) {
  const device::Description& description = device::description_in(segment.block);
  const device::Mapped& own = *segment.on_device;
  return description.handle && own.copier->device().identify(own.base) != description.allocation;
}

void recall_from_neighbours(const Segment& segment, const char* call) {
  const device::Description& description = device::description_in(segment.block);
  const std::span<const Rank> neighbours = job().layout().neighborhoods.mates();
  const Reason reason = {call, kNoRank, Scope::kAllButRequests};
  Counter unmapping = 0;
  for (size_t place = 0; place < neighbours.size(); ++place) {
    if (!description.mapped_by[place]) continue;
    for (const Endpoint* endpoint : segment.endpoints)
      rma::ask_to_unmap(directory.peer(neighbours[place]), endpoint->index, unmapping, reason);
  }
  engine.wait_until(reason, [&] { return idle(unmapping); });
}

}  // namespace nabe::segments
