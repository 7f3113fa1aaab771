#include "core/launch/supervisor/handoff.h"

#include <fcntl.h>

#include <cinttypes>
#include <cstdlib>
#include <stdexcept>

#include "core/base/quantity.h"
#include "core/launch/host/memory_request.h"

namespace nabe {
namespace {

constexpr const char* kVariable = "NABE_HANDOFF";

// A wrapper may have put another file at that number.
bool inherited(int number, uint64_t inode) {
  return pshm::inode_of(number) == inode && fcntl(number, F_SETFD, FD_CLOEXEC) == 0;
}

}  // namespace

void Handoff::export_for_exec(const SupervisorSocket& address) const {
  fcntl(host_state.get(), F_SETFD, 0);
  fcntl(region.get(), F_SETFD, 0);
  std::string text = format_text("%u %d %d", rank, host_state.get(), region.get());
  for (const uint64_t number : {pshm::inode_of(host_state.get()), pshm::inode_of(region.get()),
                                address.socket, address.secret[0], address.secret[1]}) {
    text += format_text(" %" PRIu64, number);
  }
  setenv(kVariable, text.c_str(), 1);
}

bool Handoff::is_in_environment() { return std::getenv(kVariable) != nullptr; }

std::optional<Handoff> Handoff::from_environment() {
  const char* text = std::getenv(kVariable);
  if (!text) return std::nullopt;
  std::istringstream numbers = plain_stream(text);
  unsetenv(kVariable);
  Rank rank = 0;
  int host_state = -1;
  int region = -1;
  uint64_t state_inode = 0;
  uint64_t region_inode = 0;
  SupervisorSocket address;
  if (!(numbers >> rank >> host_state >> region >> state_inode >> region_inode >> address.socket >>
        address.secret[0] >> address.secret[1])) {
    throw std::runtime_error(
        format_text("this is Nabe %s, but the job was started by another release", kVersion));
  }
  if (inherited(host_state, state_inode) && inherited(region, region_inode))
    return Handoff{rank, pshm::Descriptor(host_state), pshm::Descriptor(region)};

  std::vector<pshm::Descriptor> files = request_memory(address.socket, {address.secret, rank});
  if (files.size() == 2) return Handoff{rank, std::move(files[0]), std::move(files[1])};
  throw std::runtime_error(format_text(
      "descriptors %d and %d from `nabe run` were closed before the job was joined, and `nabe run` "
      "%s",
      host_state, region,
      errno == EACCES ? "hands them again only to its own user, and only until the rank has joined"
                      : "has ended or is in another network namespace"));
}

}  // namespace nabe
