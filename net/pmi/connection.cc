#include "net/pmi/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <thread>

namespace nabe::net::pmi {

Message Connection::receive() {
  for (;;) {
    if (std::optional<Message> message = Message::take(unread_)) return *message;
    launcher_.await(-1);
    if (!launcher_.receive(unread_)) {
      throw std::runtime_error(
          "the launcher has closed its PMI connection; it does so when the job is ending, and "
          "once a task has signed off, so a task can run only one Nabe or MPI program");
    }
  }
}

bool Connection::has_reply_within(int milliseconds) const {
  return !unread_.empty() || launcher_.await(milliseconds);
}

void Connection::share(int version, bool is_fixed) {
  if (shared_as_ < 0) return;
  version_ = version;
  version_is_fixed_ = is_fixed;
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  Socket ours(ends[0]);
  const Socket theirs(ends[1]);
  const bool closes_on_exec = (fcntl(shared_as_, F_GETFD) & FD_CLOEXEC) != 0;
  dup3(theirs.descriptor(), shared_as_, closes_on_exec ? O_CLOEXEC : 0);
  std::thread([this, mpi = std::move(ours)] {
    pthread_setname_np(pthread_self(), "nabe-pmi");
    try {
      relay(mpi);
    } catch (const std::runtime_error&) {
      return;  // the MPI finds its connection closed, as it would have without the relay
    }
  }).detach();
}

void Connection::relay(const Socket& mpi) {
  std::array<pollfd, 2> ends = {
      {{mpi.descriptor(), POLLIN, 0}, {launcher_.descriptor(), POLLIN, 0}}};
  for (std::string requests;;) {
    poll(ends.data(), ends.size(), -1);
    const std::unique_lock turn = lock();
    std::string replies;
    if (!launcher_.receive(replies) || !mpi.receive(requests)) return;
    mpi.send(replies);
    while (const std::optional<Message> request = Message::take(requests)) pass_on(*request, mpi);
  }
}

void Connection::pass_on(const Message& request, const Socket& mpi) const {
  const auto answer = [&](const Message& reply) { mpi.send(reply.bytes()); };
  if (request.command() == "finalize") {
    if (!request.is_version_2()) return answer(Message::of_version_1("cmd=finalize_ack rc=0"));
    const std::string thread = request.field("thrid");
    return answer(Message::of_version_2("cmd=finalize-response;" +
                                        (thread.empty() ? "" : "thrid=" + thread + ";") + "rc=0;"));
  }
  if (request.command() != "init" || !version_is_fixed_) return send(request);

  const bool agrees = request.field("pmi_version") == std::to_string(version_);
  if (!agrees) {
    std::fprintf(stderr,
                 "nabe: this program's MPI speaks PMI-%d, but Nabe has begun with PMI-%d and Slurm "
                 "speaks only one; set MPIR_CVAR_PMI_VERSION=%d\n",
                 3 - version_, version_, 3 - version_);
  }
  answer(Message::of_version_1(
      std::string("cmd=response_to_init rc=") + (agrees ? "0" : "-1") +
      (version_ == 1 ? " pmi_version=1 pmi_subversion=1" : " pmi_version=2 pmi_subversion=0")));
}

}  // namespace nabe::net::pmi
