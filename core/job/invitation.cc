#include "core/job/invitation.h"

#include <fcntl.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "core/config/quantity.h"

namespace nabe {
namespace {

constexpr const char* kVariable = "NABE_INVITATION";

}  // namespace

void Invitation::export_for_exec() const {
  fcntl(roster.get(), F_SETFD, 0);
  fcntl(region.get(), F_SETFD, 0);
  setenv(kVariable, format_text("%u %d %d", rank, roster.get(), region.get()).c_str(), 1);
}

std::optional<Invitation> Invitation::from_environment() {
  const char* text = std::getenv(kVariable);
  if (!text) return std::nullopt;
  std::istringstream numbers(text);
  unsetenv(kVariable);
  Rank rank = 0;
  int roster = -1;
  int region = -1;
  if (!(numbers >> rank >> roster >> region) || fcntl(roster, F_SETFD, FD_CLOEXEC) != 0 ||
      fcntl(region, F_SETFD, FD_CLOEXEC) != 0) {
    throw std::runtime_error(
        format_text("descriptors %d and %d from `nabe run` were closed before the job was joined; "
                    "a wrapper must leave inherited descriptors open",
                    roster, region));
  }
  return Invitation{rank, pshm::Descriptor(roster), pshm::Descriptor(region)};
}

}  // namespace nabe
