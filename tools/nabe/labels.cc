#include "tools/nabe/labels.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace nabe::command {
namespace {

using pshm::Descriptor;

constexpr size_t kLongestLine = size_t{16} << 20;
// A pipe holds at most a mebibyte, so this empties it even if a stray process keeps writing.
constexpr int kFinalReads = 512;

struct Channel {
  Descriptor outlet;
  Descriptor inlet;
};

// A terminal stays a terminal, so that the rank still writes each line as it is printed.
Channel open_channel(bool terminal) {
  std::array<int, 2> ends = {-1, -1};
  termios raw = {};
  cfmakeraw(&raw);
  if (!terminal || openpty(&ends[0], &ends[1], nullptr, &raw, nullptr) != 0) {
    if (pipe(ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "--label (see ulimit -n)");
    }
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor::keep(ends[0], "--label"), Descriptor::keep(ends[1], "--label")};
}

void write_all(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(fd, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable = {fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      _exit(1);  // the ranks' next write fails, as it would without labels
    }
  }
}

struct Stream {
  // Returns whether there was something to read.
  bool pass_on() {
    std::array<char, 65536> buffer;
    const ssize_t size = read(outlet.get(), buffer.data(), buffer.size());
    if (size <= 0) {
      if (size == 0 || errno != EAGAIN) finish();
      return false;
    }
    std::string_view text(buffer.data(), size);
    std::string lines;
    for (size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      lines.append(label).append(std::exchange(partial, {})).append(text.substr(0, end + 1));
    }
    write_all(target, lines);
    if (partial.append(text).size() >= kLongestLine) end_line();
    return true;
  }

  void end_line() {
    if (!partial.empty()) write_all(target, label + std::exchange(partial, {}) + "\n");
  }

  void finish() {
    end_line();
    outlet = {};
  }

  Descriptor outlet;
  int target;
  std::string label;
  std::string partial = {};
};

[[noreturn]] void relay(std::vector<Stream>& streams, const Descriptor& job_alive) {
  for (const int ending : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    signal(ending, SIG_IGN);
  }
  std::vector<pollfd> set(streams.size() + 1, {job_alive.get(), POLLIN, 0});
  while (set.back().revents == 0) {
    for (size_t i = 0; i < streams.size(); ++i) set[i].fd = streams[i].outlet.get();
    if (poll(set.data(), set.size(), -1) <= 0) continue;
    for (size_t i = 0; i < streams.size(); ++i) {
      if (set[i].revents != 0) streams[i].pass_on();
    }
  }
  for (Stream& stream : streams) {
    for (int reads = 0; reads < kFinalReads && stream.pass_on();) ++reads;
    stream.finish();
  }
  _exit(0);
}

}  // namespace

Labels::Labels(Rank ranks) {
  getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  const rlimit raised = {descriptor_limit_.rlim_max, descriptor_limit_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);

  std::vector<Stream> streams;
  const size_t width = std::to_string(ranks - 1).size();
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (const int target : {STDOUT_FILENO, STDERR_FILENO}) {
      Channel channel = open_channel(target == STDOUT_FILENO && isatty(target));
      inlets_.push_back(std::move(channel.inlet));
      streams.push_back({std::move(channel.outlet), target, fmt::format("[{:{}}] ", rank, width)});
    }
  }
  Channel alive = open_channel(false);
  relay_ = fork();
  if (relay_ < 0) throw std::system_error(errno, std::generic_category(), "--label: fork");
  if (relay_ == 0) {
    inlets_.clear();
    alive.inlet = {};
    relay(streams, alive.outlet);
  }
  job_alive_ = std::move(alive.inlet);
}

Labels::~Labels() {
  job_alive_ = {};
  TEMP_FAILURE_RETRY(waitpid(relay_, nullptr, 0));
}

void Labels::attach(Rank rank) {
  dup2(inlets_[2 * rank].get(), STDOUT_FILENO);
  dup2(inlets_[2 * rank + 1].get(), STDERR_FILENO);
  inlets_.clear();
  setrlimit(RLIMIT_NOFILE, &descriptor_limit_);
}

}  // namespace nabe::command
