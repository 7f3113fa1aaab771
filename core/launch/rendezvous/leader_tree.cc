#include "core/launch/rendezvous/leader_tree.h"

#include <cstring>

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kFanOut = 8;

[[noreturn]] void lose(const LeaderTree::Line& line) {
  const std::string why = errno == ECONNRESET || errno == EPIPE ? "it has failed" : strerror(errno);
  throw_after_cause("lost " + line.contact.name() + " during start-up: " + why);
}

void tell(const LeaderTree::Line& line, const std::string& message) {
  if (!tcp::send(line.socket, tcp::frame(message))) lose(line);
}

std::string hear(const LeaderTree::Line& line) {
  std::optional<std::string> message = tcp::receive_frame(line.socket);
  if (!message) lose(line);
  return std::move(*message);
}

}  // namespace

void throw_after_cause(const std::string& text) {
  sleep_while_running(2s);
  throw std::runtime_error(text);
}

LeaderTree LeaderTree::connect(const std::function<Contact(uint32_t)>& contact_of, uint32_t leaders,
                               uint32_t me, LeaderServer& server, const Secret& secret,
                               tcp::Timeout timeout) {
  LeaderTree tree;
  if (me != 0) {
    const uint32_t parent = (me - 1) / kFanOut;
    const LeaderRequest request = {secret, server.contact().rank, LeaderRequest::kJoinTree};
    tree.parent = {parent, contact_of(parent),
                   ask_leader(contact_of(parent), request, timeout).line};
  }
  for (uint32_t child = me * kFanOut + 1; child <= (me + 1) * kFanOut && child < leaders; ++child) {
    Line& line = tree.children.emplace_back(Line{child, contact_of(child), {}});
    // A child that is late is waited for as long as it is there.
    while (!(line.socket = server.take_child(line.contact.rank, 1s)))
      probe_leaders({&line.contact, 1}, timeout);
  }
  return tree;
}

std::string LeaderTree::reduce(std::string mine, const Merge& merge) const {
  for (const Line& child : children) mine = merge(mine, hear(child));
  if (parent) {
    tell(*parent, mine);
    mine = hear(*parent);
  }
  for (const Line& child : children) tell(child, mine);
  return mine;
}

}  // namespace nabe
