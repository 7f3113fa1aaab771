#include "core/job/knock.h"

#include <sys/socket.h>

#include <cinttypes>
#include <cstring>

#include "core/config/quantity.h"

namespace nabe {
namespace {

// A visitor that is slower than this to speak is hung up on, and comes again.
constexpr int kKnockMilliseconds = 200;

}  // namespace

std::optional<Rank> check_knock(std::span<const std::byte> bytes, const Secret& secret,
                                Rank ranks) {
  Knock knock;
  if (bytes.size() != sizeof knock) return std::nullopt;
  std::memcpy(&knock, bytes.data(), sizeof knock);
  if (knock.secret != secret || knock.rank >= ranks) return std::nullopt;
  return static_cast<Rank>(knock.rank);
}

std::string knock_socket(uint64_t id) { return format_text("nabe-join/%" PRIx64, id); }

std::optional<Rank> Doorkeeper::answer(const pshm::Descriptor& listener) const {
  const pshm::Descriptor visitor = accept_locally(listener);
  if (!visitor || !await_input(visitor, kKnockMilliseconds)) return std::nullopt;
  std::array<std::byte, 2 * sizeof(Knock)> bytes;
  const ssize_t size = recv(visitor.get(), bytes.data(), bytes.size(), 0);
  if (size <= 0) return std::nullopt;
  const std::optional<Rank> rank = check_knock(std::span(bytes).first(size), secret, ranks);
  const std::vector<int> files = rank ? files_for(*rank) : std::vector<int>();
  return send_descriptors(visitor, files) && !files.empty() ? rank : std::nullopt;
}

std::vector<pshm::Descriptor> knock_at(uint64_t id, const Knock& knock) {
  while (const pshm::Descriptor socket = connect_locally(knock_socket(id), true)) {
    send(socket.get(), &knock, sizeof knock, MSG_NOSIGNAL);
    if (auto files = receive_descriptors(socket, kNoTimeout)) {
      errno = EACCES;
      return std::move(*files);
    }
  }
  return {};
}

}  // namespace nabe
