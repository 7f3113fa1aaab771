// How the members of a host state learn of each other at start-up: each publishes a small record,
// and then reads only those that it needs.
#pragma once

#include "core/launch/host/host_state.h"

namespace nabe {

class Exchange {
 public:
  Exchange(HostState& host_state, uint32_t me) : host_state_(host_state), me_(me) {}

  uint32_t me() const { return me_; }
  uint32_t members() const { return host_state_.facts().members; }

  // Collective, and runs no handlers. Gives a function from a member to its record, which works
  // until the next exchange.
  template <class T>
  auto operator()(const T& mine) const {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= HostState::kMaxExchange);
    host_state_.publish(me_, std::as_bytes(std::span(&mine, 1)));
    return [this](uint32_t member) {
      T theirs;
      host_state_.fetch(member, std::as_writable_bytes(std::span(&theirs, 1)));
      return theirs;
    };
  }

 private:
  HostState& host_state_;
  uint32_t me_;
};

}  // namespace nabe
