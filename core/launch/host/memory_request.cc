#include "core/launch/host/memory_request.h"

#include <sys/socket.h>

#include <cinttypes>
#include <cstring>

#include "core/base/quantity.h"

namespace nabe {
namespace {

// A visitor that is slower than this to speak is hung up on, and comes again.
constexpr int kRequestMilliseconds = 200;

}  // namespace

std::optional<Rank> check_memory_request(std::span<const std::byte> bytes, const Secret& secret,
                                         Rank ranks) {
  MemoryRequest request;
  if (bytes.size() != sizeof request) return std::nullopt;
  std::memcpy(&request, bytes.data(), sizeof request);
  if (request.secret != secret || request.rank >= ranks) return std::nullopt;
  return static_cast<Rank>(request.rank);
}

std::string memory_socket(uint64_t id) { return format_text("nabe-join/%" PRIx64, id); }

std::optional<Rank> MemoryServer::answer(const pshm::Descriptor& listener) const {
  const pshm::Descriptor visitor = accept_locally(listener);
  if (!visitor || !await_input(visitor, kRequestMilliseconds)) return std::nullopt;
  std::array<std::byte, 2 * sizeof(MemoryRequest)> bytes;
  const ssize_t size = recv(visitor.get(), bytes.data(), bytes.size(), 0);
  if (size <= 0) return std::nullopt;
  const std::optional<Rank> rank =
      check_memory_request(std::span(bytes).first(size), secret, ranks);
  const std::vector<int> files = rank ? files_for(*rank) : std::vector<int>();
  return send_descriptors(visitor, files) && !files.empty() ? rank : std::nullopt;
}

std::vector<pshm::Descriptor> request_memory(uint64_t id, const MemoryRequest& request) {
  while (const pshm::Descriptor socket = connect_locally(memory_socket(id), true)) {
    send(socket.get(), &request, sizeof request, MSG_NOSIGNAL);
    if (auto files = receive_descriptors(socket, kNoTimeout)) {
      errno = EACCES;
      return std::move(*files);
    }
  }
  return {};
}

}  // namespace nabe
