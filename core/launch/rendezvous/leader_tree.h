// The neighborhoods' leaders, joined in a tree of TCP connections. Start-up reaches its agreements
// through it, and then it carries the job's heartbeat.
#pragma once

#include <functional>

#include "core/launch/rendezvous/leader_server.h"

namespace nabe {

// For a rank whose start-up fails only because another's has: gives that one time to say why.
[[noreturn]] void throw_after_cause(const std::string& text);

struct LeaderTree {
  struct Line {
    uint32_t neighborhood;
    Contact contact;
    pshm::Descriptor socket;
  };
  using Merge = std::function<std::string(const std::string&, const std::string&)>;

  // Each is collective over the leaders, and throws.
  static LeaderTree connect(const std::function<Contact(uint32_t)>& contact_of, uint32_t leaders,
                            uint32_t me, LeaderServer& server, const Secret& secret,
                            tcp::Timeout timeout);
  // Gives all the same result. Leaders are merged in no particular order.
  std::string reduce(std::string mine, const Merge& merge) const;

  std::optional<Line> parent;
  std::vector<Line> children;
};

}  // namespace nabe
