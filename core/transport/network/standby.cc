#include "core/transport/network/standby.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>

#include "core/base/fail.h"

namespace nabe::network {

using pshm::Descriptor;

Standby::Standby(int network)
    : network_(network),
      bell_(Descriptor::keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      timer_(Descriptor::keep(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                              "timerfd_create")),
      gate_(Descriptor::keep(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {
  set_gate(EPOLL_CTL_ADD, false);
}

void Standby::set_gate(int operation, bool open) {
  epoll_event event = {open ? EPOLLIN : 0U, {}};
  epoll_ctl(gate_.get(), operation, network_, &event);
  listening_ = open;
}

void Standby::listen() {
  alarm_ = Clock::time_point();
  if (!listening_) set_gate(EPOLL_CTL_MOD, true);
}

void Standby::put_off_alarm(Clock::time_point now) {
  if (listening_) set_gate(EPOLL_CTL_MOD, false);
  alarm_ = now + kTick;
  const itimerspec once = {{}, {0, std::chrono::nanoseconds(kTick).count()}};
  timerfd_settime(timer_.get(), 0, &once, nullptr);
}

void Standby::abandon() {
  if (Clock::time_point(alarm_) == Clock::time_point() && !listening_) return;
  alarm_ = Clock::time_point();
  wake();
}

void Standby::wake() const { eventfd_write(bell_.get(), 1); }

Standby::Cause Standby::wait(int gate, std::chrono::nanoseconds time) const {
  std::array<pollfd, 3> ready = {
      {{gate, POLLIN, 0}, {bell_.get(), POLLIN, 0}, {timer_.get(), POLLIN, 0}}};
  const timespec limit = {0, time.count()};
  if (ppoll(ready.data(), ready.size(), &limit, nullptr) == 0) return kTime;
  // Another file in the bell's place gives no count, or an absurd one.
  eventfd_t count = 0;
  if (ready[1].revents != 0 && (eventfd_read(bell_.get(), &count) != 0 || count - 1 > UINT32_MAX))
    fail(nullptr, "the program closed the network's descriptors");
  if (ready[2].revents != 0) eventfd_read(timer_.get(), &count);
  return ready[0].revents != 0 ? kNetwork : kSummons;
}

}  // namespace nabe::network
