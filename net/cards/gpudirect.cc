#include "net/cards/gpudirect.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace nabe::net {

bool gpudirect_wanted() {
  const char* value = std::getenv("NABE_GPUDIRECT");
  if (!value) return false;
  const auto among = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words,
                               [&](const char* word) { return strcasecmp(value, word) == 0; });
  };
  if (among({"1", "y", "yes", "on", "true"})) return true;
  if (among({"", "0", "n", "no", "off", "false"})) return false;
  throw std::runtime_error(std::string("NABE_GPUDIRECT=") + value + " is neither 1 nor 0");
}

}  // namespace nabe::net
