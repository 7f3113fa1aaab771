// How ranks learn of each other at start-up: each publishes a small record, and then fetches only
// those that it needs, so that no rank holds the whole job's.
#pragma once

#include <functional>
#include <span>

#include "core/job/roster.h"

namespace nabe {

struct Exchange {
  // Collective, and runs no handlers. Gives a function from a rank to its record, which works until
  // the next exchange.
  template <class T>
  auto operator()(const T& mine) const {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= Roster::kMaxExchange);
    publish(std::as_bytes(std::span(&mine, 1)));
    return [this](Rank rank) {
      T theirs;
      fetch(rank, std::as_writable_bytes(std::span(&theirs, 1)));
      return theirs;
    };
  }
  void barrier() const { publish({}); }

  std::function<void(std::span<const std::byte> mine)> publish;
  std::function<void(Rank rank, std::span<std::byte> theirs)> fetch;
};

}  // namespace nabe
