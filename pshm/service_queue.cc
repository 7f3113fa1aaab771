#include "pshm/service_queue.h"

#include <algorithm>

namespace nabe::pshm {

bool ServiceQueue::try_ask(uint32_t server, uint64_t tag, std::initializer_list<Bytes> request,
                           size_t answer_size) {
  size_t size = 0;
  for (const Bytes part : request) size += part.size();
  const std::optional<Cells::Id> cell =
      own().cells.claim(sizeof(Label) + std::max(size, answer_size), mailboxes_.capacity().slots);
  if (!cell) return false;
  const auto number = static_cast<uint32_t>(*cell);
  const Name name = mailboxes_.me() * Cells::kIds + number + 1;
  owed_by_[number].store(server + 1, std::memory_order_relaxed);
  header(name) = {tag, size};
  label(name).server = server;
  std::byte* out = data(name);
  for (const Bytes part : request) out = std::copy_n(part.data(), part.size(), out);
  push(boxes_[server].requests, name);
  wake(server, kAsleep);
  return true;
}

void ServiceQueue::send_back(Name name, Bytes answer) const {
  header(name).size = answer.size();
  std::copy_n(answer.data(), answer.size(), data(name));
  push(boxes_[asker_of(name)].answers, name);
  mailboxes_.door(asker_of(name)).bell.ring();
}

void ServiceQueue::free(Name name) {
  const Cells::Id cell = cell_of(name);
  owed_by_[static_cast<uint32_t>(cell)].store(0, std::memory_order_relaxed);
  own().cells.free(Cells::word_of(cell), Cells::bit_of(cell));
}

// The swap is seq_cst: it pairs with the exchange below, and with rest().
void ServiceQueue::push(std::atomic<Name>& stack, Name name) const {
  Name top = stack.load(std::memory_order_relaxed);
  do {
    label(name).next = top;
  } while (!stack.compare_exchange_weak(top, name));
}

ServiceQueue::Name ServiceQueue::take_oldest_first(std::atomic<Name>& stack) const {
  Name oldest = kNone;
  for (Name name = stack.exchange(kNone); name != kNone;) {
    const Name older = std::exchange(label(name).next, oldest);
    oldest = std::exchange(name, older);
  }
  return oldest;
}

void ServiceQueue::rest(ServerState state, std::chrono::nanoseconds time) const {
  own().server = state;
  if (!closed_ && (state == kNapping || own().requests == kNone))
    futex_wait(own().server, state, time);
  own().server = kAwake;
}

void ServiceQueue::wake(uint32_t server, ServerState least) const {
  std::atomic<uint32_t>& state = boxes_[server].server;
  if (state >= least && state.exchange(kAwake) != kAwake) futex_wake_all(state);
}

void ServiceQueue::close() {
  closed_ = true;
  wake(mailboxes_.me(), kNapping);
}

void ServiceQueue::hurry_servers() const {
  for (const std::atomic<uint32_t>& owed_by : owed_by_) {
    if (const uint32_t server = owed_by.load(std::memory_order_relaxed)) wake(server - 1, kNapping);
  }
}

}  // namespace nabe::pshm
