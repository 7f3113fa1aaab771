// Active messages. Each handler checks its arguments, or its payload's size and ends; a last run
// checks every byte.
#include <array>
#include <cstring>
#include <thread>
#include <utility>

#include "tools/nabe/bench/workspace.h"

namespace nabe::bench {
namespace {

constexpr unsigned kMostArguments = 16;
constexpr size_t kLargestMedium = 65416;
constexpr gex_AM_Arg_t kArgument = 0x5eed1e55;

enum Payload { kMedium, kLong, kNegotiatedMedium, kNegotiatedLong };
constexpr bool is_long(Payload payload) { return payload == kLong || payload == kNegotiatedLong; }

// The numbered ones are the first of a range.
enum Handler : gex_AM_Index_t {
  kOnDone = kFirstMessageHandler,
  kOnPayload,
  kOnPayloadToAcknowledge,
  kOnPayloadToEcho0,
  kOnShort0 = kOnPayloadToEcho0 + kNegotiatedLong + 1,
  kOnShortToEcho0 = kOnShort0 + kMostArguments + 1,
};

// What the handlers share with the current trial.
struct Mailbag {
  size_t bytes = 0;
  std::byte* source = nullptr;
  std::byte* destination = nullptr;  // of this rank's Longs
  bool concurrent = false;           // handlers may run on several threads
  bool thorough = false;
  alignas(128) std::atomic<uint64_t> arrived = 0;
  std::atomic<uint64_t> done = 0;
  std::atomic<bool> damaged = false;
} bag;

void count_arrival(bool intact) {
  if (!intact) bag.damaged = true;
  // A locked add would cost as much as the message. Each release pairs with Exchange::await.
  if (bag.concurrent) {
    bag.arrived.fetch_add(1, std::memory_order_release);
  } else {
    bag.arrived.store(bag.arrived.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
}

// The sending calls are macros that count their arguments, so a template cannot make them.
template <unsigned kCount>
struct Short;
#define NABE_SHORT(COUNT, ...)                                               \
  template <>                                                                \
  struct Short<COUNT> {                                                      \
    static constexpr gex_AM_Arg_t a = kArgument;                             \
    static void request(gex_TM_t team, gex_Rank_t rank, gex_AM_Index_t to) { \
      gex_AM_RequestShort(team, rank, to, __VA_ARGS__);                      \
    }                                                                        \
    static void reply(gex_Token_t token, gex_AM_Index_t to) {                \
      gex_AM_ReplyShort(token, to, __VA_ARGS__);                             \
    }                                                                        \
  };
#define NABE_FOUR_SHORTS(FIRST, ...)         \
  NABE_SHORT(FIRST, __VA_ARGS__)             \
  NABE_SHORT((FIRST) + 1, __VA_ARGS__, a)    \
  NABE_SHORT((FIRST) + 2, __VA_ARGS__, a, a) \
  NABE_SHORT((FIRST) + 3, __VA_ARGS__, a, a, a)
NABE_FOUR_SHORTS(0, 0)
NABE_FOUR_SHORTS(4, 0, a, a, a, a)
NABE_FOUR_SHORTS(8, 0, a, a, a, a, a, a, a, a)
NABE_FOUR_SHORTS(12, 0, a, a, a, a, a, a, a, a, a, a, a, a)
NABE_SHORT(16, 0, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a)

template <Payload kPayload>
struct WithPayload {
  static void request(gex_TM_t team, gex_Rank_t rank, gex_AM_Index_t to) {
    const size_t bytes = bag.bytes;
    if constexpr (kPayload == kMedium) {
      gex_AM_RequestMedium0(team, rank, to, bag.source, bytes, GEX_EVENT_NOW, 0);
    } else if constexpr (kPayload == kLong) {
      gex_AM_RequestLong0(team, rank, to, bag.source, bytes, bag.destination, GEX_EVENT_NOW, 0);
    } else if constexpr (kPayload == kNegotiatedMedium) {
      auto draft = gex_AM_PrepareRequestMedium(team, rank, nullptr, bytes, bytes, nullptr, 0, 0);
      std::memcpy(gex_AM_SrcDescAddr(draft), bag.source, bytes);
      gex_AM_CommitRequestMedium0(draft, to, bytes);
    } else {
      auto draft = gex_AM_PrepareRequestLong(team, rank, bag.source, bytes, bytes, bag.destination,
                                             GEX_EVENT_NOW, 0, 0);
      gex_AM_CommitRequestLong0(draft, to, bytes, bag.destination);
    }
  }

  static void reply(gex_Token_t token, void* data, size_t bytes) {
    if constexpr (kPayload == kMedium) {
      gex_AM_ReplyMedium0(token, kOnPayload, data, bytes, GEX_EVENT_NOW, 0);
    } else if constexpr (kPayload == kLong) {
      gex_AM_ReplyLong0(token, kOnPayload, data, bytes, bag.destination, GEX_EVENT_NOW, 0);
    } else if constexpr (kPayload == kNegotiatedMedium) {
      auto draft = gex_AM_PrepareReplyMedium(token, nullptr, bytes, bytes, nullptr, 0, 0);
      std::memcpy(gex_AM_SrcDescAddr(draft), data, bytes);
      gex_AM_CommitReplyMedium0(draft, kOnPayload, bytes);
    } else {
      auto draft =
          gex_AM_PrepareReplyLong(token, data, bytes, bytes, bag.destination, GEX_EVENT_NOW, 0, 0);
      gex_AM_CommitReplyLong0(draft, kOnPayload, bytes, bag.destination);
    }
  }
};

void on_done(gex_Token_t /*token*/) { ++bag.done; }

void on_payload(gex_Token_t /*token*/, void* data, size_t bytes) {
  const auto* got = static_cast<const std::byte*>(data);
  count_arrival(bytes == bag.bytes && got[0] == bag.source[0] &&
                got[bytes - 1] == bag.source[bytes - 1] &&
                (!bag.thorough || std::memcmp(got, bag.source, bytes) == 0));
}

void on_payload_to_acknowledge(gex_Token_t token, void* data, size_t bytes) {
  Short<0>::reply(token, kOnShort0);
  on_payload(token, data, bytes);
}

template <Payload kPayload>
void on_payload_to_echo(gex_Token_t token, void* data, size_t bytes) {
  on_payload(token, data, bytes);
  WithPayload<kPayload>::reply(token, data, bytes);
}

template <size_t>
using Argument = gex_AM_Arg_t;

template <bool kEcho, size_t... kIndex>
void on_short(gex_Token_t token, Argument<kIndex>... arguments) {
  if (kEcho) Short<sizeof...(kIndex)>::reply(token, kOnShort0 + sizeof...(kIndex));
  count_arrival(((arguments == kArgument) && ...));
}

enum Pattern { kRoundTrip, kFlood, kAcknowledgedFlood, kTwoSenders, kTwoPollers, kIncast };

// Rank 0 sends to its peer, except in an incast, where every other rank sends to rank 0.
class Exchange : public Trial {
 public:
  Exchange(Workspace& workspace, size_t bytes, Pattern pattern, gex_AM_Index_t handler)
      : workspace_(workspace),
        pattern_(pattern),
        handler_(handler),
        receiver_(pattern == kIncast ? 0 : workspace.peer) {
    workspace.reset(bytes);
    bag.bytes = bytes;
    bag.source = workspace.source(workspace.rank);
    bag.destination = workspace.target(workspace.rank == 0 ? workspace.peer : 0);
    bag.concurrent = pattern == kTwoPollers || gex_System_QueryHiddenAMConcurrencyLevel() != 0;
    bag.thorough = bag.damaged = false;
    bag.arrived = bag.done = 0;
  }

  uint32_t width() const override {
    return pattern_ == kIncast ? workspace_.size - 1 : pattern_ == kTwoSenders ? 2 : 1;
  }

  void run(uint64_t count) override {
    if (workspace_.rank == receiver_) {
      expected_ += count * width();
      on_threads(pattern_ == kTwoPollers, [&] { await(expected_); });
      for (gex_Rank_t sender = 0; sender < workspace_.size; ++sender) {
        if (sends(sender)) Short<0>::request(workspace_.world, sender, kOnDone);
      }
    } else if (sends(workspace_.rank)) {
      on_threads(pattern_ == kTwoSenders, [&] { send(count); });
      if (pattern_ == kAcknowledgedFlood) await(expected_ += count);
      ++runs_;
      GASNET_BLOCKUNTIL(bag.done == runs_);
    }
  }

  bool verify() override {
    bag.thorough = true;
    workspace_.barrier();
    run(1);
    workspace_.barrier();
    return !bag.damaged && bag.arrived == expected_;
  }

 protected:
  virtual void send(uint64_t count) = 0;

  template <class Message>
  void send_as(uint64_t count) {
    const auto request = [team = workspace_.world, rank = receiver_, handler = handler_] {
      Message::request(team, rank, handler);
    };
    if (pattern_ != kRoundTrip) return repeat(count, request);
    repeat(count, [&] {
      request();
      await(++expected_);
    });
  }

 private:
  bool sends(gex_Rank_t rank) const { return (rank == 0) != (pattern_ == kIncast); }

  static void await(uint64_t arrivals) {
    GASNET_BLOCKUNTIL(bag.arrived.load(std::memory_order_acquire) >= arrivals);
  }

  static void on_threads(bool two, const std::function<void()>& work) {
    const std::jthread second = two ? std::jthread(work) : std::jthread();
    work();
  }

  Workspace& workspace_;
  const Pattern pattern_;
  const gex_AM_Index_t handler_;
  const gex_Rank_t receiver_;
  uint64_t expected_ = 0;
  uint64_t runs_ = 0;
};

template <class Message>
class ExchangeOf final : public Exchange {
  using Exchange::Exchange;
  void send(uint64_t count) override { send_as<Message>(count); }
};

template <class Message>
std::unique_ptr<Trial> make_exchange(Workspace& workspace, size_t bytes, Pattern pattern,
                                     gex_AM_Index_t handler) {
#ifndef GASNET_PAR
  if (pattern == kTwoSenders || pattern == kTwoPollers) return nullptr;
#endif
  return std::make_unique<ExchangeOf<Message>>(workspace, bytes, pattern, handler);
}

constexpr auto kEveryCount = std::make_integer_sequence<unsigned, kMostArguments + 1>();

template <unsigned... kCount>
auto shorts(Pattern pattern, std::integer_sequence<unsigned, kCount...> /*counts*/) {
  return [pattern](Workspace& workspace, size_t bytes) {
    constexpr std::array kMakers = {make_exchange<Short<kCount>>...};
    const size_t count = bytes / sizeof(gex_AM_Arg_t);
    const size_t handler = (pattern == kRoundTrip ? kOnShortToEcho0 : kOnShort0) + count;
    return kMakers.at(count)(workspace, bytes, pattern, handler);
  };
}

template <Payload kPayload>
auto payloads(Pattern pattern) {
  return [pattern](Workspace& workspace, size_t bytes) -> std::unique_ptr<Trial> {
    const size_t limit = is_long(kPayload)
                             ? std::min<size_t>(gex_AM_LUBRequestLong(), gex_AM_LUBReplyLong())
                             : std::min<size_t>(gex_AM_LUBRequestMedium(), gex_AM_LUBReplyMedium());
    if (bytes > limit) return nullptr;
    gex_AM_Index_t handler = pattern == kAcknowledgedFlood ? kOnPayloadToAcknowledge : kOnPayload;
    if (pattern == kRoundTrip) handler = kOnPayloadToEcho0 + int{kPayload};
    return make_exchange<WithPayload<kPayload>>(workspace, bytes, pattern, handler);
  };
}

class EmptyPoll final : public Trial {
 public:
  EmptyPoll(Workspace& workspace, size_t /*bytes*/) : polls_(workspace.rank == 0) {}
  void run(uint64_t count) override {
    if (polls_) repeat(count, [this] { errors_ |= gasnet_AMPoll(); });
  }
  bool verify() override { return errors_ == GASNET_OK; }

 private:
  bool polls_;
  int errors_ = GASNET_OK;
};

using Table = std::vector<gex_AM_Entry_t>;

template <class Function>
void enter(Table& table, int index, Function* function, gex_Flags_t kind, unsigned arguments = 0) {
  table.push_back(handler_entry(index, function, kind, arguments));
}

template <size_t... kIndex>
void enter_shorts(Table& table, std::index_sequence<kIndex...> /*arguments*/) {
  constexpr int kCount = sizeof...(kIndex);
  enter(table, kOnShort0 + kCount, &on_short<false, kIndex...>, GEX_FLAG_AM_SHORT, kCount);
  enter(table, kOnShortToEcho0 + kCount, &on_short<true, kIndex...>, GEX_FLAG_AM_SHORT, kCount);
  if constexpr (kCount > 0) enter_shorts(table, std::make_index_sequence<kCount - 1>());
}

}  // namespace

void register_message_handlers(gex_EP_t endpoint) {
  Table table;
  enter(table, kOnDone, on_done, GEX_FLAG_AM_SHORT);
  enter(table, kOnPayload, on_payload, GEX_FLAG_AM_MEDLONG);
  enter(table, kOnPayloadToAcknowledge, on_payload_to_acknowledge, GEX_FLAG_AM_MEDLONG);
  int index = kOnPayloadToEcho0;
  for (auto* echo : {on_payload_to_echo<kMedium>, on_payload_to_echo<kLong>,
                     on_payload_to_echo<kNegotiatedMedium>, on_payload_to_echo<kNegotiatedLong>}) {
    enter(table, index++, echo, GEX_FLAG_AM_MEDLONG);
  }
  enter_shorts(table, std::make_index_sequence<kMostArguments>());
  gex_EP_RegisterHandlers(endpoint, table.data(), table.size());
}

void add_message_kernels(Kernels& kernels) {
  const auto add = [&](const std::string& name, const std::string& meaning, Sizes sizes,
                       unsigned traits, decltype(Kernel::make) make) {
    kernels.push_back({"am_" + name, "am", meaning, sizes, traits, std::move(make)});
  };
  const auto add_both = [&](const std::string& name, const std::string& what, Sizes sizes,
                            unsigned traits, auto make) {
    add(name, "Round trip of " + what, sizes, traits | kPair, make(kRoundTrip));
    add(name + "_flood", "Stream of " + what, sizes, traits | kPair, make(kFlood));
  };
  constexpr Sizes kMediums = {1, kLargestMedium};
  add_both("short", "Shorts; four bytes are one argument",
           {0, kMostArguments * sizeof(gex_AM_Arg_t), sizeof(gex_AM_Arg_t)}, kQuick,
           [](Pattern pattern) { return shorts(pattern, kEveryCount); });
  add_both("medium", "Mediums", kMediums, kQuick, payloads<kMedium>);
  add_both("long", "Longs", {}, kQuick, payloads<kLong>);
  add_both("negotiated_medium", "Mediums, copied into the library's buffer", kMediums, 0,
           payloads<kNegotiatedMedium>);
  add_both("negotiated_long", "Longs, prepared from the caller's buffer", {}, 0,
           payloads<kNegotiatedLong>);
  add("replied_flood", "Stream of Mediums, each answered by a Short", kMediums, kPair,
      payloads<kMedium>(kAcknowledgedFlood));
  add("two_senders", "Stream of Mediums from two threads", kMediums, kPair,
      payloads<kMedium>(kTwoSenders));
  add("two_pollers", "Stream of Mediums, handled by two threads", kMediums, kPair,
      payloads<kMedium>(kTwoPollers));
  add("incast", "Stream of Mediums from every other rank to rank 0", kMediums, 0,
      payloads<kMedium>(kIncast));
  add("poll", "A poll that finds nothing", only(0), kQuick, maker<EmptyPoll>());
}

}  // namespace nabe::bench
