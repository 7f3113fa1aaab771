#include "core/device/open_devices.h"

#include <algorithm>

#include "core/job/job.h"

namespace nabe::device {

const Driver& OpenDevices::driver() {
  if (!driver_) driver_ = Driver::load(job().plugin_folders());
  return *driver_;
}

std::shared_ptr<Copier> OpenDevices::open(int number) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Copier> copier = copiers_[number].lock();
  if (!copier) copiers_[number] = copier = std::make_shared<Copier>(driver(), number);
  return copier;
}

std::vector<std::shared_ptr<Copier>> OpenDevices::in_use() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Copier>> open;
  for (const auto& [number, known] : copiers_) {
    if (std::shared_ptr<Copier> copier = known.lock()) open.push_back(std::move(copier));
  }
  return open;
}

std::optional<int> OpenDevices::number_of(const Uuid& uuid) {
  const std::lock_guard lock(mutex_);
  const std::vector<nabe_device_info>& devices = driver().devices();
  const auto found = std::ranges::find_if(
      devices, [&](const nabe_device_info& info) { return std::ranges::equal(info.uuid, uuid); });
  if (found == devices.end()) return std::nullopt;
  return found - devices.begin();
}

}  // namespace nabe::device
