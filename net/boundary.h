// Where a plugin's C++ meets its C table. No exception crosses: each becomes a status and a
// sentence.
#pragma once

#include <nabe/plugin.h>

#include <cstdio>
#include <exception>
#include <type_traits>

namespace nabe::net {

// `work` returns nothing, or whether it was accepted.
template <class Work>
nabe_plugin_status status_of(nabe_plugin_error* error, Work&& work) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return NABE_PLUGIN_OK;
    } else {
      return work() ? NABE_PLUGIN_OK : NABE_PLUGIN_AGAIN;
    }
  } catch (const std::exception& failure) {
    std::snprintf(error->text, sizeof error->text, "%s", failure.what());
    return NABE_PLUGIN_FAILED;
  }
}

}  // namespace nabe::net
