#include "net/pmi/message.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace nabe::net::pmi {
namespace {

constexpr size_t kLengthWidth = 6;
constexpr size_t kLongestLine = 1 << 20;

// Clients pad the length on the right, and some servers on the left.
bool starts_with_length(std::string_view bytes) {
  return !bytes.empty() && (bytes[0] == ' ' || (bytes[0] >= '0' && bytes[0] <= '9'));
}

}  // namespace

Message Message::of_version_1(const std::string& fields) { return Message(fields + '\n'); }

Message Message::of_version_2(const std::string& fields) {
  std::string length = std::to_string(fields.size());
  length.resize(kLengthWidth, ' ');
  return Message(length + fields);
}

std::optional<Message> Message::take(std::string& stream) {
  size_t size = 0;
  if (starts_with_length(stream)) {
    size = kLengthWidth + std::max(0, std::atoi(stream.substr(0, kLengthWidth).c_str()));
  } else {
    size = std::min(stream.find('\n'), stream.size()) + 1;
    if (size > kLongestLine) throw std::runtime_error("the other end does not speak PMI");
  }
  if (size > stream.size()) return std::nullopt;
  Message message(stream.substr(0, size));
  stream.erase(0, size);
  return message;
}

bool Message::is_version_2() const { return starts_with_length(bytes_); }

std::string Message::field(std::string_view key) const {
  const std::string_view separators = is_version_2() ? ";" : " \t\n";
  std::string_view rest = std::string_view(bytes_).substr(is_version_2() ? kLengthWidth : 0);
  while (!rest.empty()) {
    const std::string_view pair = rest.substr(0, rest.find_first_of(separators));
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) {
      return std::string(pair.substr(key.size() + 1));
    }
    rest.remove_prefix(std::min(pair.size() + 1, rest.size()));
  }
  return "";
}

}  // namespace nabe::net::pmi
