#include "core/ops/segment/device_segments.h"

namespace nabe {
namespace {

std::string cannot_use(const device::Device& device, const void* address, size_t size) {
  const std::string name = format_text("device %d (%s)", device.number(), device.info().name);
  if (address)
    return format_text("the %zu bytes at %p cannot be a segment on %s", size, address,
                       name.c_str());
  return format_text("a segment of %s does not fit on %s, which has %s in all",
                     format_bytes(size).c_str(), name.c_str(),
                     format_bytes(device.info().memory).c_str());
}

}  // namespace

MemoryKind& DeviceSegments::create_kind(int device_number) {
  auto kind = std::make_unique<MemoryKind>();
  try {
    kind->copier = devices_.open(device_number);
  } catch (const std::runtime_error& error) {
    throw Refusal(Refusal::kBadArgument, error.what());
  }
  const std::lock_guard lock(mutex_);
  const void* handle = kind.get();
  return *(kinds_[handle] = std::move(kind));
}

MemoryKind& DeviceSegments::live_kind(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = kinds_.find(handle);
  if (found != kinds_.end()) return *found->second;
  throw Refusal(Refusal::kBadArgument, "the kind is not from gex_MK_Create, or has been destroyed");
}

void DeviceSegments::destroy_kind(const MemoryKind& kind) {
  const std::lock_guard lock(mutex_);
  kinds_.erase(&kind);
}

void DeviceSegments::place(Segment& segment, const MemoryKind& kind, void* address, size_t size) {
  const device::Device& device = kind.copier->device();
  try {
    segment.on_device =
        std::make_shared<device::Mapped>(device::own_memory(kind.copier, address, size));
  } catch (const std::runtime_error& error) {
    throw Refusal(address ? Refusal::kBadArgument : Refusal::kResource,
                  cannot_use(device, address, size) + ": " + error.what());
  }
  segment.memory = {segment.on_device->base, size};
  segment.block = device::describe(*segment.on_device, job_);
  if (!job_.settings().gpudirect) return;
  const auto current = device.make_current();
  segment.window = transports_.widest().expose(segment.memory, true, device.number());
  if (segment.window.refusal.empty() || job_.layout().hosts.my_index() != 0 ||
      warned_.test_and_set())
    return;
  warn(nullptr, "NABE_GPUDIRECT is set, but a device segment's data goes through host buffers: " +
                    segment.window.refusal);
}

bool DeviceSegments::is_shared_and_freed(const Segment& segment) {
  const device::Description& description = device::description_in(segment.block);
  const device::Mapped& own = *segment.on_device;
  return description.handle && own.copier->device().identify(own.base) != description.allocation;
}

void DeviceSegments::recall(const Segment& segment, const char* call) {
  const device::Description& description = device::description_in(segment.block);
  const std::span<const Rank> neighbours = job_.layout().neighborhoods.mates();
  const Reason reason = {call, kNoRank, Scope::kAllButRequests};
  Counter unmapping = 0;
  for (size_t place = 0; place < neighbours.size(); ++place) {
    if (!description.mapped_by[place]) continue;
    for (const Endpoint* endpoint : segment.endpoints)
      operations_.ask({directory_.peer(neighbours[place]), endpoint->index}, {},
                      {rma::Service::kUnmap, 0, &unmapping}, reason, false);
  }
  engine_.wait_until(reason, [&] { return idle(unmapping); });
}

}  // namespace nabe
