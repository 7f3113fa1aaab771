// How the members of a roster learn of each other at start-up: each publishes a small record, and
// then reads only those that it needs.
#pragma once

#include "core/job/roster.h"

namespace nabe {

class Exchange {
 public:
  Exchange(Roster& roster, uint32_t me) : roster_(roster), me_(me) {}

  uint32_t me() const { return me_; }
  uint32_t members() const { return roster_.facts().members; }

  // Collective, and runs no handlers. Gives a function from a member to its record, which works
  // until the next exchange.
  template <class T>
  auto operator()(const T& mine) const {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= Roster::kMaxExchange);
    roster_.publish(me_, std::as_bytes(std::span(&mine, 1)));
    return [this](uint32_t member) {
      T theirs;
      roster_.fetch(member, std::as_writable_bytes(std::span(&theirs, 1)));
      return theirs;
    };
  }

 private:
  Roster& roster_;
  uint32_t me_;
};

}  // namespace nabe
