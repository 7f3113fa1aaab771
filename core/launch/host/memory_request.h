// How a rank asks another process on its host for shared memory. It needs the same user and a
// secret. Visitors are served one at a time, so neither a short queue nor few descriptors matter.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/launch/host/host_state.h"
#include "core/launch/host/local_socket.h"

namespace nabe {

// What a rank says on connecting.
struct MemoryRequest {
  Secret secret;
  uint64_t rank;
};

// The rank that asks, if it has the secret and is below `ranks`.
std::optional<Rank> check_memory_request(std::span<const std::byte> bytes, const Secret& secret,
                                         Rank ranks);

// The name of a socket that takes such requests. Other users can list names, so `id` is unrelated
// to the secret.
std::string memory_socket(uint64_t id);

struct MemoryServer {
  // Serves one visitor, if one waits, and gives its rank if it got its files.
  std::optional<Rank> answer(const pshm::Descriptor& listener) const;

  Secret secret;
  Rank ranks;
  std::function<std::vector<int>(Rank)> files_for;  // none refuses the rank
};

// Waits for as long as the socket's owner lives. Gives no files, and sets errno, if the owner is
// not there (ECONNREFUSED) or refuses (EACCES).
std::vector<pshm::Descriptor> request_memory(uint64_t id, const MemoryRequest& request);

}  // namespace nabe
