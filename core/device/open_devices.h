// The devices that this rank has open, each once. The plugin is loaded by the first call, so a rank
// that never uses a device never loads it. Any thread may call; failures throw.
#pragma once

#include <map>
#include <optional>

#include "core/config/per_job.h"
#include "core/device/copier.h"

namespace nabe::device {

using Uuid = std::array<unsigned char, sizeof(nabe_device_info::uuid)>;

class OpenDevices {
 public:
  std::shared_ptr<Copier> open(int number);
  std::vector<std::shared_ptr<Copier>> in_use();
  // What this process calls another's device, if it can see that.
  std::optional<int> number_of(const Uuid& uuid);

 private:
  const Driver& driver();

  std::mutex mutex_;
  std::optional<Driver> driver_;
  std::map<int, std::weak_ptr<Copier>> copiers_;
};

inline OpenDevices& open_devices() { return per_job<OpenDevices>(); }

}  // namespace nabe::device
