// Joins the neighborhoods of a foreign launcher's job in a tree of quiet TCP connections, which
// carry the outcome and the summary. The kernels keep them alive, so a cut link or a vanished host
// is noticed, while a rank that computes or is stopped in a debugger is not.
#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <vector>

#include "core/launch/host/job_summary.h"
#include "core/launch/rendezvous/leader_tree.h"

namespace nabe {

// All that one end knows. It is sent again whenever it changes.
struct Notice {
  Secret secret;
  Rank from;
  JobSummary summary;  // of the sender's subtree; from a parent, of the job
  uint32_t decided;
  uint32_t status;
  uint32_t urgent;
  uint32_t finished;

  bool operator==(const Notice&) const = default;
};

// Nothing unless it has the secret and every field is in range.
std::optional<Notice> parse_notice(std::span<const std::byte> bytes, const Secret& secret,
                                   Rank ranks);

class Heartbeat {
 public:
  Heartbeat(const HostState& host_state, LeaderTree tree, std::chrono::milliseconds timeout);

  void add_descriptors(std::vector<pollfd>& set) const;
  // Reads and sends notices.
  void attend(const JobSummary& local);

 private:
  struct Line {
    explicit Line(LeaderTree::Line& from);

    Rank rank;
    std::string name;
    pshm::Descriptor socket;
    std::vector<std::byte> unread;
    JobSummary summary;
    std::optional<Notice> sent;
  };

  std::optional<Notice> receive(Line& line, int& error) const;
  void heed(Line& line, const Notice& notice);
  void listen_to(Line& line);
  void lose(Line& line, const std::string& why);
  void tell(Line& line, const JobSummary& summary);

  const HostState& host_state_;
  std::chrono::milliseconds timeout_;
  std::optional<Line> parent_;
  std::vector<Line> children_;
  JobSummary subtree_;
  bool finished_ = false;
};

}  // namespace nabe
