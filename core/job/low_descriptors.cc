#include "core/job/low_descriptors.h"

#include <fcntl.h>
#include <unistd.h>

namespace nabe {

std::vector<pshm::Descriptor> occupy_low_descriptors() {
  constexpr int kHighest = 31;
  std::vector<pshm::Descriptor> held;
  for (int number = 0; number >= 0 && number < kHighest;) {
    number = open("/", O_PATH | O_CLOEXEC);
    if (number > STDERR_FILENO) held.emplace_back(number);
  }
  return held;
}

}  // namespace nabe
