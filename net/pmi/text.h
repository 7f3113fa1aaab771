// Variables and numbers as launchers write them. Nothing here depends on the program's locale.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nabe::net::pmi {

inline std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

inline std::optional<uint32_t> to_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// `what` names the text in the message.
inline uint32_t number_in(const std::string& text, const std::string& what) {
  if (const std::optional<uint32_t> number = to_number(text)) return *number;
  throw std::runtime_error(what + (text.empty() ? " is not set" : " is \"" + text + "\""));
}

inline uint32_t number_in_variable(const char* name) { return number_in(variable(name), name); }

}  // namespace nabe::net::pmi
