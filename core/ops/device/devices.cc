#include "core/ops/device/devices.h"

#include <algorithm>

namespace nabe::device {

const Driver& Devices::driver() {
  if (!driver_) driver_ = Driver::load(job.plugin_folders());
  return *driver_;
}

std::shared_ptr<Copier> Devices::open(int number) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Copier> copier = copiers_[number].lock();
  if (!copier)
    copiers_[number] = copier =
        std::make_shared<Copier>(driver(), number, transports_.widest(), attached);
  return copier;
}

std::vector<std::shared_ptr<Copier>> Devices::in_use() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Copier>> open;
  for (const auto& [number, known] : copiers_) {
    if (std::shared_ptr<Copier> copier = known.lock()) open.push_back(std::move(copier));
  }
  return open;
}

std::optional<int> Devices::number_of(const Uuid& uuid) {
  const std::lock_guard lock(mutex_);
  const std::vector<nabe_device_info>& devices = driver().devices();
  const auto found = std::ranges::find_if(
      devices, [&](const nabe_device_info& info) { return std::ranges::equal(info.uuid, uuid); });
  if (found == devices.end()) return std::nullopt;
  return found - devices.begin();
}

Progress& Devices::progress() {
  std::call_once(starting_,
                 [this] { progress_ = std::make_unique<Progress>(engine_, transports_.widest()); });
  return *progress_;
}

void Devices::stop() {
  if (progress_) progress_->stop_thread();
  segments.clear();
}

}  // namespace nabe::device
