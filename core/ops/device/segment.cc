#include "core/ops/device/segment.h"

#include <algorithm>

#include "core/base/fail.h"
#include "core/ops/device/devices.h"

namespace nabe::device {
namespace {

Mapped map_on(const std::shared_ptr<Copier>& copier, const nabe_device_handle& handle) {
  Held<void> held = copier->device().map(handle);
  auto* base = static_cast<std::byte*>(held.get());
  return {copier, std::move(held), base};
}

// Opening a device takes hundreds of mebibytes of its memory, so the owner's is opened only if none
// that this rank uses already can reach it.
Mapped map_anywhere(Devices& devices, const Uuid& uuid, const nabe_device_handle& handle) {
  const std::optional<int> owners = devices.number_of(uuid);
  const auto in_use = devices.in_use();
  const auto is_owners = [&](const auto& copier) { return copier->device().number() == owners; };
  std::string why_not = "this rank cannot see its device";
  if (std::ranges::none_of(in_use, is_owners)) {
    for (const std::shared_ptr<Copier>& copier : in_use) {
      try {
        return map_on(copier, handle);
      } catch (const std::runtime_error& error) {
        why_not.append("; ").append(error.what());
      }
    }
  }
  if (!owners) throw std::runtime_error(why_not);
  return map_on(devices.open(*owners), handle);
}

}  // namespace

Mapped own_memory(const std::shared_ptr<Copier>& copier, void* address, size_t size) {
  Held<void> held = address ? nullptr : copier->device().allocate(size);
  if (held) address = held.get();
  copier->device().adopt(address, size);
  return {copier, std::move(held), static_cast<std::byte*>(address)};
}

Block describe(const Mapped& own, Job& job) {
  Block block(job.region(), Block::share(job.region(), sizeof(Description), 1));
  Description& description = *std::construct_at(&description_in(block));
  const Device& device = own.copier->device();
  std::ranges::copy(device.info().uuid, description.device.begin());
  description.allocation = device.identify(own.base);
  try {
    if (job.settings().device_ipc) description.handle = device.share(own.base);
  } catch (const std::runtime_error& error) {
    description.why_no_handle = decltype(description.why_no_handle)(error.what());
  }
  return block;
}

std::shared_ptr<const Mapped> map_described(Devices& devices, Description& description,
                                            Rank owner) {
  std::string why_not = description.why_no_handle.str();
  try {
    if (description.handle) {
      auto mapped =
          std::make_shared<Mapped>(map_anywhere(devices, description.device, *description.handle));
      description.mapped_by[devices.job.layout().neighborhoods.my_index()] = true;
      return mapped;
    }
  } catch (const std::runtime_error& error) {
    why_not = error.what();
  }
  static std::atomic_flag warned;
  if (!why_not.empty() && !warned.test_and_set()) {
    warn(nullptr, format_text("cannot map the device segment of rank %u, so its data travels in "
                              "messages, which is slower: %s",
                              owner, why_not.c_str()));
  }
  return nullptr;
}

}  // namespace nabe::device
