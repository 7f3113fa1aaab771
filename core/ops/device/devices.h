// This rank's devices, each opened once, and the device segments that it reaches. The plugin is
// loaded by the first call that needs it, so a rank that never uses a device never loads it.
// Any thread may call; failures throw.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "core/ops/device/progress.h"
#include "core/ops/device/segment_table.h"
#include "core/transport/transports.h"

namespace nabe::device {

class Devices {
 public:
  Devices(Job& its_job, Engine& engine, Transports& transports)
      : job(its_job), engine_(engine), transports_(transports) {}

  std::shared_ptr<Copier> open(int number) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Copier> copier = copiers_[number].lock();
    if (!copier)
      copiers_[number] = copier =
          std::make_shared<Copier>(driver(), number, transports_.widest(), attached);
    return copier;
  }
  std::vector<std::shared_ptr<Copier>> in_use() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Copier>> open;
    for (const auto& [number, known] : copiers_) {
      if (std::shared_ptr<Copier> copier = known.lock()) open.push_back(std::move(copier));
    }
    return open;
  }
  // What this process calls another's device, if it can see that.
  std::optional<int> number_of(const Uuid& uuid) {
    const std::lock_guard lock(mutex_);
    const std::vector<nabe_device_info>& devices = driver().devices();
    const auto found = std::ranges::find_if(
        devices, [&](const nabe_device_info& info) { return std::ranges::equal(info.uuid, uuid); });
    if (found == devices.end()) return std::nullopt;
    return found - devices.begin();
  }
  // The first call starts its thread.
  Progress& progress() {
    std::call_once(starting_, [this] {
      progress_ = std::make_unique<Progress>(engine_, transports_.widest());
    });
    return *progress_;
  }
  // Before any rank leaves the job: each must unmap its neighbours' memory before they free it.
  void stop() {
    if (progress_) progress_->stop_thread();
    segments.clear();
  }

  Job& job;
  // Null until the host segments are attached, which other threads' copies need not wait for.
  std::atomic<const AttachedSegments*> attached = nullptr;
  SegmentTable segments{*this};

 private:
  const Driver& driver() {
    if (!driver_) driver_ = Driver::load(job.plugin_folders());
    return *driver_;
  }

  Engine& engine_;
  Transports& transports_;
  std::mutex mutex_;
  std::optional<Driver> driver_;
  std::map<int, std::weak_ptr<Copier>> copiers_;
  std::once_flag starting_;
  std::unique_ptr<Progress> progress_;
};

}  // namespace nabe::device
