// Forms neighborhoods under a foreign launcher. Host names only suggest who might share memory:
// a rank joins one by reaching its first rank's socket, as the same user and with the job's secret.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/job/layout.h"
#include "core/job/roster.h"

namespace nabe {

// Gathers one record from every rank, in rank order.
using Exchange = std::function<void(std::span<const std::byte> mine, std::byte* all)>;

template <class T>
std::vector<T> gather(const Exchange& exchange, Rank ranks, const T& mine) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= Roster::kMaxExchange);
  std::vector<T> all(ranks);
  exchange(std::as_bytes(std::span(&mine, 1)), reinterpret_cast<std::byte*>(all.data()));
  return all;
}

// What a rank says on connecting.
struct Knock {
  Secret secret;
  uint64_t rank;
};

// The rank that knocked, if it has the secret and `first_of` puts it with `leader`.
std::optional<Rank> check_knock(std::span<const std::byte> bytes, const Secret& secret,
                                std::span<const Rank> first_of, Rank leader);

struct Placement {
  Layout layout;
  Roster roster;
  pshm::Descriptor region;
};

// Collective. `most` limits a neighborhood's size; zero does not.
Placement rendezvous(const Exchange& exchange, Rank me, Rank ranks, uint32_t most);

}  // namespace nabe
