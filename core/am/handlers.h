// The table of handlers, and the delivery of a message to one.
// A handler runs only on a message of a kind and an argument count that it was registered for.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <optional>

#include "core/am/message.h"
#include "core/progress/thread.h"

namespace nabe::am {

using Function = void (*)();

struct Token {
  Tag tag;
  bool replied = false;
};

struct HandlerSpec {
  Function function;
  uint8_t accepts;               // traits
  std::optional<unsigned> args;  // none: any number
  const char* name = nullptr;
};

class Handlers {
 public:
  bool taken(uint8_t index) const { return entries_[index].function.load() != nullptr; }
  void add(uint8_t index, const HandlerSpec& spec);

  // The caller has marked its thread as being in a handler.
  void deliver(pshm::Message message) const {
    Token token = {Tag(message.tag)};
    const Entry& entry = entries_[token.tag.handler()];
    // Pairs with the release in add().
    const uint32_t rule = entry.rule.load(std::memory_order_acquire);
    const size_t size = message.body.size() - token.tag.args() * sizeof(Arg);
    if (((token.tag.shape() ^ rule) & ~(rule >> 16) & 0xffff) != 0) [[unlikely]] {
      deliver_unusual(message);
    } else {
      call(entry, token, message.body.data(), size, message.body.data() + size);
    }
  }

 private:
  using Invoker = void (*)(Function, Token*, void* payload, size_t size, const std::byte* args);

  struct Entry {
    // The expected shape, below the bits in which a message may differ from it.
    std::atomic<uint32_t> rule = 0;
    std::atomic<Function> function = nullptr;
  };

  static void call(const Entry& entry, Token& token, void* payload, size_t size,
                   const std::byte* args) {
    this_thread.bytes_handled += size;
    kInvokers[token.tag.args() * 2 + (token.tag.traits() & kShort)](
        entry.function.load(std::memory_order_relaxed), &token, payload, size, args);
  }
  // Longs, and mistakes.
  void deliver_unusual(pshm::Message message) const;
  void check(Tag tag) const;

  static const std::array<Invoker, size_t{2} * (kMaxArgs + 1)> kInvokers;
  std::array<Entry, 256> entries_ = {};
  std::array<HandlerSpec, 256> specs_ = {};
};

inline constinit Handlers handlers;

// Marks the thread as running one channel's handlers.
class HandlerScope {
 public:
  explicit HandlerScope(Channel channel) : before_(this_thread.restrictions) {
    this_thread.restrictions = inside(channel);
  }
  HandlerScope(const HandlerScope&) = delete;
  ~HandlerScope() { this_thread.restrictions = before_; }

  // After a batch of `count` handlers.
  static void account(Channel channel, unsigned count) {
    if (this_thread.restrictions != inside(channel)) [[unlikely]]
      fail_unfinished();
    this_thread.messages_handled += count;
  }

 private:
  static constexpr uint32_t inside(Channel channel) {
    return channel == Channel::kRequest ? ThreadState::kInRequest : ThreadState::kInReply;
  }
  [[noreturn]] static void fail_unfinished();

  uint32_t before_;
};

}  // namespace nabe::am
