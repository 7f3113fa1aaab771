// Any text, as any setting, gives a value within its limits or is refused by name.
#include "core/base/settings.h"

#include <bit>

#include "core/base/limits.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

bool within_limits(const Settings& settings) {
  const MemoryShare share = settings.max_segment.value_or(MemoryShare{1});
  return settings.ranks - 1 < kMaxRanksPerHost && std::has_single_bit(settings.queue_depth) &&
         settings.polling_threads <= kMaxPollingThreads && settings.network_timeout >= 2s &&
         std::chrono::nanoseconds(settings.exit_grace) >= 0s && share.fraction >= 0 &&
         share.fraction <= 1;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Settings defaults = read_settings();
  if (size == 0) return 0;
  const Setting& setting = setting_table()[data[0] % setting_table().size()];
  const std::string_view text(reinterpret_cast<const char*>(data + 1), size - 1);
  try {
    Settings settings = defaults;
    apply_setting(setting, trim(text), settings);
    if (!within_limits(settings)) abort();
  } catch (const SettingError& error) {
    if (!std::string_view(error.what()).starts_with(setting.name)) abort();
  }
  return 0;
}

}  // namespace nabe
