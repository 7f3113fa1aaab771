#include "core/health/heartbeat.h"

#include <sys/socket.h>

#include <cstring>

#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe {

std::optional<Notice> parse_notice(std::span<const std::byte> bytes, const Secret& secret,
                                   Rank ranks) {
  Notice notice;
  if (bytes.size() != sizeof notice) return std::nullopt;
  std::memcpy(&notice, bytes.data(), sizeof notice);
  const JobSummary& summary = notice.summary;
  for (const Rank rank : {summary.departed, summary.present, summary.greeting}) {
    if (rank != kNoRank && rank >= ranks) return std::nullopt;
  }
  if (notice.secret != secret || notice.from >= ranks || notice.status > 255) return std::nullopt;
  return notice;
}

Heartbeat::Line::Line(LeaderTree::Line& from)
    : rank(from.contact.rank),
      name(from.contact.name()),
      socket(std::move(from.socket)),
      summary{.present = rank, .greeting = rank} {}

Heartbeat::Heartbeat(const HostState& host_state, LeaderTree tree,
                     std::chrono::milliseconds timeout)
    : host_state_(host_state), timeout_(timeout) {
  if (tree.parent) parent_.emplace(*tree.parent);
  for (LeaderTree::Line& child : tree.children) children_.emplace_back(child);
}

void Heartbeat::add_descriptors(std::vector<pollfd>& set) const {
  if (parent_) set.push_back({parent_->socket.get(), POLLIN, 0});
  for (const Line& line : children_) set.push_back({line.socket.get(), POLLIN, 0});
}

void Heartbeat::attend(const JobSummary& local) {
  subtree_ = local;
  for (Line& child : children_) {
    listen_to(child);
    subtree_.add(child.summary);
  }
  if (parent_) {
    Line& parent = *parent_;
    listen_to(parent);
    tell(parent, subtree_);
  } else {
    finished_ |= subtree_.present == kNoRank;
  }
  const JobSummary& whole = parent_ ? parent_->summary : subtree_;
  announce(whole, host_state_);
  // Saying no more keeps the lines quiet, so that none fills, and times out, while its other end is
  // stopped.
  for (Line& child : children_) {
    tell(child,
         {.departed = host_state_.departed(), .greeting = host_state_.all_greeted() ? kNoRank : 0});
  }
  if (finished_) host_state_.finish();
}

std::optional<Notice> Heartbeat::receive(Line& line, int& error) const {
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
  return parse_notice(std::exchange(line.unread, {}), host_state_.facts().secret,
                      host_state_.facts().job_size);
}

void Heartbeat::heed(Line& line, const Notice& notice) {
  line.summary = notice.summary;
  finished_ |= notice.finished != 0;
  if (notice.decided) {
    host_state_.decide({static_cast<int>(notice.status), notice.urgent != 0}, notice.from);
  }
}

void Heartbeat::listen_to(Line& line) {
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

void Heartbeat::lose(Line& line, const std::string& why) {
  line.socket = {};
  // A parent that has finished may hang up before its last notice is read.
  finished_ |= parent_ && &line == &*parent_ && subtree_.present == kNoRank;
  if (!finished_ && host_state_.decide({1, true}, line.rank)) {
    warn(nullptr, "lost " + line.name + ": " + why);
  }
}

void Heartbeat::tell(Line& line, const JobSummary& summary) {
  const std::optional<JobOutcome> outcome = host_state_.outcome();
  const Notice notice = {host_state_.facts().secret,
                         host_state_.records()[0].rank,
                         summary,
                         outcome.has_value(),
                         static_cast<uint32_t>(outcome.value_or(JobOutcome{}).status),
                         outcome.value_or(JobOutcome{}).urgent,
                         finished_};
  if (!line.socket || line.sent == notice) return;
  if (send(line.socket.get(), &notice, sizeof notice, MSG_NOSIGNAL) == sizeof notice) {
    line.sent = notice;
  }
}

}  // namespace nabe
