// Messages of the PMI wire protocols. One of PMI-1 is a line of blank-separated KEY=VALUE fields.
// One of PMI-2 is six characters that give its length, then fields that each end in ';'.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nabe::net::pmi {

class Message {
 public:
  // Each takes the fields, as "cmd=get key=a" or "cmd=kvs-get;key=a;".
  static Message of_version_1(const std::string& fields);
  static Message of_version_2(const std::string& fields);
  // Removes the first message from `stream`, if it is all there. Throws if it cannot be one.
  static std::optional<Message> take(std::string& stream);

  const std::string& bytes() const { return bytes_; }
  bool is_version_2() const;
  // Empty if there is no such field.
  std::string field(std::string_view key) const;
  std::string command() const { return field("cmd"); }
  bool reports_failure() const { return !field("rc").empty() && field("rc") != "0"; }

 private:
  explicit Message(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

}  // namespace nabe::net::pmi
