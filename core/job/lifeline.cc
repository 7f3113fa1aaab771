#include "core/job/lifeline.h"

#include <sys/socket.h>

#include <cstring>

#include "core/config/quantity.h"
#include "core/job/fail.h"

namespace nabe {

std::optional<Notice> parse_notice(std::span<const std::byte> bytes, const Secret& secret,
                                   Rank ranks) {
  Notice notice;
  if (bytes.size() != sizeof notice) return std::nullopt;
  std::memcpy(&notice, bytes.data(), sizeof notice);
  const Census& census = notice.census;
  for (const Rank rank : {census.departed, census.present, census.greeting}) {
    if (rank != kNoRank && rank >= ranks) return std::nullopt;
  }
  if (notice.secret != secret || notice.from >= ranks || notice.status > 255) return std::nullopt;
  return notice;
}

Lifeline::Line::Line(LeaderTree::Line& from)
    : rank(from.contact.rank),
      name(from.contact.name()),
      socket(std::move(from.socket)),
      census{.present = rank, .greeting = rank} {}

Lifeline::Lifeline(const Roster& roster, LeaderTree tree, std::chrono::milliseconds timeout)
    : roster_(roster), timeout_(timeout) {
  if (tree.parent) parent_.emplace(*tree.parent);
  for (LeaderTree::Line& child : tree.children) children_.emplace_back(child);
}

void Lifeline::add_descriptors(std::vector<pollfd>& set) const {
  if (parent_) set.push_back({parent_->socket.get(), POLLIN, 0});
  for (const Line& line : children_) set.push_back({line.socket.get(), POLLIN, 0});
}

void Lifeline::attend(const Census& local) {
  subtree_ = local;
  for (Line& child : children_) {
    listen_to(child);
    subtree_.add(child.census);
  }
  if (parent_) {
    listen_to(*parent_);
    tell(*parent_, subtree_);
  } else {
    finished_ |= subtree_.present == kNoRank;
  }
  const Census& whole = parent_ ? parent_->census : subtree_;
  announce(whole, roster_);
  // Saying no more keeps the lines quiet, so that none fills, and times out, while its other end is
  // stopped.
  for (Line& child : children_) {
    tell(child, {.departed = roster_.departed(), .greeting = roster_.all_greeted() ? kNoRank : 0});
  }
  if (finished_) roster_.finish();
}

std::optional<Notice> Lifeline::receive(Line& line, int& error) const {
  std::array<std::byte, sizeof(Notice)> bytes;
  while (line.unread.size() < bytes.size()) {
    const ssize_t size =
        recv(line.socket.get(), bytes.data(), bytes.size() - line.unread.size(), 0);
    if (size <= 0) {
      error = size == 0 ? ECONNRESET : errno;
      return std::nullopt;
    }
    line.unread.insert(line.unread.end(), bytes.begin(), bytes.begin() + size);
  }
  error = EPROTO;
  return parse_notice(std::exchange(line.unread, {}), roster_.facts().secret,
                      roster_.facts().job_size);
}

void Lifeline::heed(Line& line, const Notice& notice) {
  line.census = notice.census;
  finished_ |= notice.finished != 0;
  if (notice.decided) {
    roster_.decide({static_cast<int>(notice.status), notice.urgent != 0}, notice.from);
  }
}

void Lifeline::listen_to(Line& line) {
  if (!line.socket) return;
  int error = 0;
  while (const std::optional<Notice> notice = receive(line, error)) heed(line, *notice);
  if (error == ECONNRESET) {
    lose(line, "its process has ended");
  } else if (error == EBADF || error == ENOTSOCK) {
    lose(line, "the program closed the network's descriptors");
  } else if (error != EAGAIN) {
    lose(line, format_text("%s (NABE_NETWORK_TIMEOUT is %g s)", strerror(error),
                           std::chrono::duration<double>(timeout_).count()));
  }
}

void Lifeline::lose(Line& line, const std::string& why) {
  line.socket = {};
  // A parent that has finished may hang up before its last notice is read.
  finished_ |= parent_ && &line == &*parent_ && subtree_.present == kNoRank;
  if (!finished_ && roster_.decide({1, true}, line.rank)) {
    warn(nullptr, "lost " + line.name + ": " + why);
  }
}

void Lifeline::tell(Line& line, const Census& census) {
  const std::optional<Verdict> verdict = roster_.verdict();
  const Notice notice = {roster_.facts().secret,
                         roster_.records()[0].rank,
                         census,
                         verdict.has_value(),
                         static_cast<uint32_t>(verdict.value_or(Verdict{}).status),
                         verdict.value_or(Verdict{}).urgent,
                         finished_};
  if (!line.socket || line.sent == notice) return;
  if (send(line.socket.get(), &notice, sizeof notice, MSG_NOSIGNAL) == sizeof notice) {
    line.sent = notice;
  }
}

}  // namespace nabe
