// Lets a process sleep until another has work for it, at the cost of one load for the sender.
// No wake-up is lost: a sleeper arms, looks for work once more, then sleeps; a sender publishes,
// then rings. The store-load fence that both need runs on the sleeper's side, by membarrier.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace nabe::pshm {

// Sleeps while `word`, in shared memory, holds `expected`. May return early.
void futex_wait(const std::atomic<uint32_t>& word, uint32_t expected,
                std::chrono::nanoseconds timeout);
void futex_wake_all(const std::atomic<uint32_t>& word);

class Doorbell {
 public:
  // Names one arming. Zero names none.
  enum class Ticket : uint32_t {};

  // Lets sleepers fence this process. Every process that rings calls it first.
  static void enrol();

  bool has_sleepers() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with the membarrier in arm()
    return word_.load(std::memory_order_relaxed) & kArmed;
  }
  void ring() {
    if (has_sleepers()) [[unlikely]]
      wake();
  }

  Ticket arm();
  // Whether nobody has rung since the arming.
  bool armed(Ticket ticket) const {
    return ticket != Ticket{} && Ticket{word_.load(std::memory_order_relaxed)} == ticket;
  }
  void sleep(Ticket ticket, std::chrono::nanoseconds timeout) const {
    futex_wait(word_, static_cast<uint32_t>(ticket), timeout);
  }

 private:
  static constexpr uint32_t kArmed = 1;  // the other bits count rings
  void wake();

  std::atomic<uint32_t> word_{0};
};

}  // namespace nabe::pshm
