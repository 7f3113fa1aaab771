#include "net/fabric/force.h"

#include <charconv>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace nabe::net::fabric {
namespace {

[[noreturn]] void refuse(const std::string& word, const std::string& why) {
  throw std::runtime_error("NABE_FABRIC_FORCE: '" + word + "' " + why);
}

size_t size_in(const std::string& word) {
  size_t size = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data() + word.find('=') + 1, end, size);
  if (error != std::errc() || stop != end || size < kSmallestMessage) {
    refuse(word, "needs a number of bytes, at least " + std::to_string(kSmallestMessage));
  }
  return size;
}

}  // namespace

Force Force::from_environment() {
  Force force;
  const char* list = std::getenv("NABE_FABRIC_FORCE");
  std::istringstream words(list ? list : "");
  for (std::string word; std::getline(words, word, ',');) {
    if (word == "mr_local") {
      force.mr_local = true;
    } else if (word == "mr_endpoint") {
      force.mr_endpoint = true;
    } else if (word == "virt_addr") {
      force.virt_addr = true;
    } else if (word == "eagain") {
      force.eagain = true;
    } else if (word == "no_wait_fd") {
      force.no_wait_fd = true;
    } else if (word == "device") {
      force.device = true;
    } else if (word.starts_with("max_msg=")) {
      force.max_msg = size_in(word);
    } else if (!word.empty()) {
      refuse(
          word,
          "is not one of mr_local, mr_endpoint, virt_addr, max_msg=N, eagain, no_wait_fd, device");
    }
  }
  return force;
}

}  // namespace nabe::net::fabric
