// Joins the neighborhoods of a foreign launcher's job in a tree of quiet TCP connections, which
// carry the verdict and the census. The kernels keep them alive, so a cut link or a vanished host
// is noticed, while a rank that computes or is stopped in a debugger is not.
#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/job/census.h"
#include "core/job/layout.h"

namespace nabe {

// All that one end knows. It is sent again whenever it changes.
struct Notice {
  Secret secret;
  Rank from;
  Census census;  // of the sender's subtree; from a parent, of the job
  uint32_t decided;
  uint32_t status;
  uint32_t urgent;
  uint32_t finished;

  bool operator==(const Notice&) const = default;
};

// Nothing unless it has the secret and every field is in range.
std::optional<Notice> parse_notice(std::span<const std::byte> bytes, const Secret& secret,
                                   Rank ranks);

class Lifeline {
 public:
  struct Address {
    FixedText<128> host;  // a name or a numeric address
    FixedText<8> port;
    FixedText<72> name;
  };

  // Listens at `ip`, or at every address if it is empty.
  Lifeline(const Roster& roster, const Partition& neighborhoods, const std::string& ip,
           std::chrono::milliseconds timeout);

  const Address& address() const { return address_; }
  // Throws if the parent cannot be reached.
  void connect(const std::function<Address(Rank)>& address_of);
  // Once every neighborhood has connected, a child that stays silent is lost. From any thread.
  void expect_children() { children_due_ = true; }

  void add_descriptors(std::vector<pollfd>& set) const;
  // Reads and sends notices.
  void attend(const Census& local);

 private:
  struct Line {
    Rank rank = kNoRank;  // unknown, on a connection that has not yet spoken
    std::string name;
    pshm::Descriptor socket;
    std::vector<std::byte> unread;
    Census census;
    std::optional<Notice> sent;
  };

  void admit_children();
  std::optional<Notice> receive(Line& line, int& error) const;
  void heed(Line& line, const Notice& notice);
  void listen_to(Line& line);
  void lose(Line& line, const std::string& why);
  void tell(Line& line, const Census& census);

  const Roster& roster_;
  const Partition& neighborhoods_;
  std::chrono::milliseconds timeout_;
  std::atomic<bool> children_due_ = false;
  Stopwatch children_late_;
  Address address_;
  pshm::Descriptor listener_;
  std::optional<Line> parent_;
  std::vector<Line> children_;
  std::vector<Line> strangers_;
  Census subtree_;
  bool finished_ = false;
};

}  // namespace nabe
