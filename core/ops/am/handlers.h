// The table of handlers, and the delivery of a message to one.
// A handler runs only on a message of a kind and an argument count that it was registered for.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "core/directory/directory.h"
#include "core/progress/thread.h"
#include "core/transport/message.h"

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
  explicit Handlers(const Directory& directory) : directory_(directory) {}

  bool taken(uint8_t index) const { return entries_[index].function.load() != nullptr; }
  void add(uint8_t index, const HandlerSpec& spec);

  // Calls a handler with its token, with its payload unless it is for a Short, and with its
  // arguments.
  static void invoke(Function function, bool is_short, unsigned count, void* token, void* payload,
                     size_t size, const std::byte* args) {
    kInvokers[count * 2 + is_short](function, static_cast<Token*>(token), payload, size, args);
  }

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
    invoke(entry.function.load(std::memory_order_relaxed), token.tag.traits() & kShort,
           token.tag.args(), &token, payload, size, args);
  }
  // Longs, and mistakes.
  void deliver_unusual(pshm::Message message) const;
  void check(Tag tag) const;

  static const std::array<Invoker, size_t{2} * (kMaxArgs + 1)> kInvokers;
  std::array<Entry, 256> entries_ = {};
  std::array<HandlerSpec, 256> specs_ = {};
  const Directory& directory_;
};

}  // namespace nabe::am
