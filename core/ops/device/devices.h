// This rank's devices, each opened once, and the device segments that it reaches. The plugin is
// loaded by the first call that needs it, so a rank that never uses a device never loads it.
// Any thread may call; failures throw.
#pragma once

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

  std::shared_ptr<Copier> open(int number);
  std::vector<std::shared_ptr<Copier>> in_use();
  // What this process calls another's device, if it can see that.
  std::optional<int> number_of(const Uuid& uuid);
  // The first call starts its thread.
  Progress& progress();
  // Before any rank leaves the job: each must unmap its neighbours' memory before they free it.
  void stop();

  Job& job;
  // Null until the host segments are attached, which other threads' copies need not wait for.
  std::atomic<const AttachedSegments*> attached = nullptr;
  SegmentTable segments{*this};

 private:
  const Driver& driver();

  Engine& engine_;
  Transports& transports_;
  std::mutex mutex_;
  std::optional<Driver> driver_;
  std::map<int, std::weak_ptr<Copier>> copiers_;
  std::once_flag starting_;
  std::unique_ptr<Progress> progress_;
};

}  // namespace nabe::device
