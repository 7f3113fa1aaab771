// Typed handlers, all behind one of the library's own indices. A handler's word is its slot below
// a serial number, so a message for a destroyed handler never reaches the slot's next tenant.
#include <nabe/cxx/entries.hpp>

#include "core/api/gex/front.h"

using namespace nabe;

namespace {

constexpr uint32_t kSlots = 1024;
static_assert(am::kMaxMedium + NABE_CXX_MOST_WORDS * sizeof(am::Arg) <= pshm::kMaxBody);

struct Slot {
  std::atomic<uint32_t> word = 0;  // zero while free
  nabe_cxx_handler handler = {};
};

// Changed only in collectives over the job, so by one thread at a time.
constinit std::array<Slot, kSlots> slots;
uint32_t serial = 0;

void dispatch(gex_Token_t token, const std::byte* body, size_t size) {
  const uint32_t word = size < sizeof word ? 0 : load<uint32_t>(body + size - sizeof word);
  const Slot& slot = slots[word % kSlots];
  // Pairs with the release in nabe_cxx_add_handler().
  if (word == 0 || slot.word.load(std::memory_order_acquire) != word) [[unlikely]]
    return nabe_cxx_refuse(token, size, "to a handler that does not exist here");
  slot.handler.invoke(token, body, size, slot.handler.function);
}

[[gnu::always_inline]] inline am::Outgoing outgoing(const int32_t* words, size_t count,
                                                    const void* span, size_t span_bytes) {
  return {am::kTypedHandler, am::kMedium, 0, {words, count}, span, span_bytes};
}

void check_span(size_t bytes, const char* call) {
  if (bytes > am::kMaxMedium) {
    fail(call, "a span of %zu bytes is over the limit of %zu; split it, or use a put", bytes,
         am::kMaxMedium);
  }
}

[[gnu::noinline]] int request_any(Rank rank, const int32_t* words, size_t count, const void* span,
                                  size_t span_bytes) {
  constexpr const char* kCall = "nabe::Handler::send";
  enter(kCall);
  check_span(span_bytes, kCall);
  return !context().messenger.send(Channel::kRequest, Team::target(nabe_world, rank, kCall).peer,
                                   outgoing(words, count, span, span_bytes), {kCall});
}

// Takes a valid request that fits a slot, with no stack frame, and leaves all else to the above.
[[gnu::always_inline]] inline int request(Rank rank, const int32_t* words, size_t count,
                                          const void* span, size_t span_bytes) {
  const auto otherwise = [=] { return request_any(rank, words, count, span, span_bytes); };
  if (this_thread.restrictions != 0 || rank >= nabe_world->_size) [[unlikely]]
    return otherwise();
  return context().messenger.send_inline<pshm::Lane::Slot::kInline>(
      Channel::kRequest, nabe_world->_peers[rank], outgoing(words, count, span, span_bytes), false,
      otherwise);
}

}  // namespace

void nabe_cxx_add_handler(const nabe_cxx_handler* handler, int32_t* word_out) {
  constexpr const char* kCall = "nabe::Handler";
  Team& world = Team::of(nabe_cxx_world(kCall), kCall);
  enter(kCall);
  if (!context().handlers.taken(am::kTypedHandler)) {
    context().handlers.add(am::kTypedHandler, {reinterpret_cast<am::Function>(dispatch),
                                               am::kMedium | am::kRequest | am::kReply, 0, kCall});
  }
  const auto slot = std::ranges::find_if(slots, [](const Slot& each) { return each.word == 0; });
  if (slot == slots.end()) fail(kCall, "%u handlers exist already, which is the limit", kSlots);
  serial = serial % (UINT32_MAX / kSlots) + 1;
  const uint32_t word = serial * kSlots + (slot - slots.begin());
  *word_out = static_cast<int32_t>(word);
  slot->handler = *handler;
  slot->word.store(word, std::memory_order_release);

  // No rank leaves this before every rank can take the handler's messages.
  const std::array<uint64_t, 2> mine = {word, handler->signature};
  const Block gathered = world.gather(bytes_of(mine), {coll::Purpose::kNewHandler, kCall});
  const std::span all = gathered.rows<decltype(mine)>(world.size());
  for (Rank rank = 0; rank < all.size(); ++rank) {
    if (all[rank] == mine) continue;
    fail(kCall,
         "rank %u is creating a different handler; all ranks must create and destroy the same "
         "handlers in the same order",
         rank);
  }
}

void nabe_cxx_drain_handler() {
  context().quiesce({coll::Purpose::kEndOfHandler, "nabe::Handler::~Handler"});
}

void nabe_cxx_remove_handler(int32_t word) { slots[static_cast<uint32_t>(word) % kSlots].word = 0; }

int nabe_cxx_request(gex_Rank_t rank, const int32_t* words, size_t count, const void* span,
                     size_t span_bytes) {
  return request(rank, words, count, span, span_bytes);
}

int nabe_cxx_request_words(gex_Rank_t rank, const int32_t* words, size_t count) {
  return request(rank, words, count, nullptr, 0);
}

int nabe_cxx_reply(gex_Token_t token, const int32_t* words, size_t count, const void* span,
                   size_t span_bytes) {
  constexpr const char* kCall = "nabe::Handler::reply";
  check_span(span_bytes, kCall);
  return !context().messenger.reply(reinterpret_cast<am::Token*>(token),
                                    outgoing(words, count, span, span_bytes), {kCall});
}

void nabe_cxx_refuse(gex_Token_t token, size_t size, const char* problem) {
  fail("nabe::Handler", "rank %u sent a message of %zu bytes %s", nabe_cxx_source(token), size,
       problem);
}

gex_Rank_t nabe_cxx_source(gex_Token_t token) {
  return gex::object<am::Token>(token, "token", "nabe::Token::source").tag.source();
}
