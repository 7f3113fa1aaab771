// A rank's one connection to its launcher, which Nabe shares with any MPI in the same process.
// The launcher hears `init` once, as Slurm demands, and `finalize` only from Nabe, because it hangs
// up on that. So the MPI talks to a thread that answers those two itself and relays the rest.
#pragma once

#include <mutex>
#include <optional>

#include "net/pmi/dial.h"
#include "net/pmi/message.h"

namespace nabe::net::pmi {

class Connection {
 public:
  explicit Connection(Line line) : launcher_(std::move(line.socket)), shared_as_(line.shared_as) {}

  // Once share() has been called, a request and the wait for its reply need this lock.
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  void send(const Message& message) const { launcher_.send(message.bytes()); }
  Message receive();
  bool has_reply_within(int milliseconds) const;

  // Starts the relay, after which this object must never be destroyed. `version` is the protocol
  // in use; `is_fixed` says that the launcher will not speak the other as well.
  void share(int version, bool is_fixed);

 private:
  void relay(const Socket& mpi);
  void pass_on(const Message& request, const Socket& mpi) const;

  Socket launcher_;
  int shared_as_;
  std::mutex mutex_;
  std::string unread_;
  int version_ = 1;
  bool version_is_fixed_ = false;
};

}  // namespace nabe::net::pmi
