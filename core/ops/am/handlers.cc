#include "core/ops/am/handlers.h"

#include <cinttypes>
#include <thread>
#include <utility>

#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe::am {
namespace {

template <size_t>
using ArgAt = Arg;

// The sanitizer would object that a program's token type is not ours.
template <bool kIsShort, size_t... kIndex>
[[gnu::no_sanitize("undefined")]] void invoke_with(Function function, Token* token,
                                                   [[maybe_unused]] void* payload,
                                                   [[maybe_unused]] size_t size,
                                                   [[maybe_unused]] const std::byte* args) {
  if constexpr (kIsShort) {
    reinterpret_cast<void (*)(Token*, ArgAt<kIndex>...)>(function)(
        token, load<Arg>(args + kIndex * sizeof(Arg))...);
  } else {
    reinterpret_cast<void (*)(Token*, void*, size_t, ArgAt<kIndex>...)>(function)(
        token, payload, size, load<Arg>(args + kIndex * sizeof(Arg))...);
  }
}

template <bool kIsShort, size_t... kIndex>
constexpr auto invoker(std::index_sequence<kIndex...> /*unused*/) {
  return &invoke_with<kIsShort, kIndex...>;
}

template <size_t... kSlot>
constexpr auto invokers(std::index_sequence<kSlot...> /*unused*/) {
  return std::array{invoker<kSlot % 2 == 1>(std::make_index_sequence<kSlot / 2>())...};
}

std::string describe(uint8_t traits, std::optional<unsigned> args) {
  std::string text;
  const auto add = [&](Trait trait, uint8_t earlier, const char* word) {
    if (traits & trait) text += std::string(traits & earlier ? " or " : " ") + word;
  };
  add(kShort, 0, "Short");
  add(kMedium, kShort, "Medium");
  add(kLong, kShort | kMedium, "Long");
  add(kRequest, 0, "request");
  add(kReply, kRequest, "reply");
  return "a" + text +
         (args ? format_text(" with %u argument%s", *args, *args == 1 ? "" : "s") : "");
}

// The sender has checked it too, but against the segment as it was published.
void check_landing(const Directory& directory, Tag tag, const Landing& landing) {
  const unsigned endpoint = tag.ends().to;
  if (landing.size == 0 ||
      directory.segment(directory.me(), endpoint).holds(landing.address, landing.size)) {
    return;
  }
  fail(nullptr,
       "rank %u sent a Long of %" PRIu64 " bytes to 0x%" PRIxPTR
       ", but endpoint %u no longer has the segment that it published; destroy a segment only once "
       "nothing is sent to it",
       tag.source(), landing.size, landing.address, endpoint);
}

}  // namespace

const decltype(Handlers::kInvokers) Handlers::kInvokers =
    invokers(std::make_index_sequence<size_t{2} * (kMaxArgs + 1)>());

void Handlers::add(uint8_t index, const HandlerSpec& spec) {
  specs_[index] = spec;
  entries_[index].function = spec.function;
  const uint32_t free_bits = (spec.accepts & ~kLong) | (spec.args ? 0 : 0xff00);
  entries_[index].rule.store(free_bits << 16 | spec.args.value_or(0) << 8,
                             std::memory_order_release);
}

void Handlers::check(Tag tag) const {
  const Entry& entry = entries_[tag.handler()];
  // A polling thread can meet a message before the program has had the time to register.
  for (int i = 0; entry.rule == 0 && this_thread.belongs_to_library && i < 2000; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (entry.rule == 0) {
    fail(nullptr,
         "rank %u sent %s to handler %u, which is not registered here; register it before the "
         "barrier that lets others send",
         tag.source(), describe(tag.traits(), tag.args()).c_str(), tag.handler());
  }
  const HandlerSpec& spec = specs_[tag.handler()];
  if ((tag.traits() & kAnyTraits & ~spec.accepts) || spec.args.value_or(tag.args()) != tag.args()) {
    fail(nullptr, "rank %u sent %s to handler %u%s, which was registered for %s", tag.source(),
         describe(tag.traits(), tag.args()).c_str(), tag.handler(),
         spec.name ? format_text(" (%s)", spec.name).c_str() : "",
         describe(spec.accepts, spec.args).c_str());
  }
}

void Handlers::deliver_unusual(pshm::Message message) const {
  Token token = {Tag(message.tag)};
  check(token.tag);
  std::byte* payload = message.body.data();
  size_t size = message.body.size() - token.tag.args() * sizeof(Arg);
  const std::byte* args = payload + size;
  if (token.tag.traits() & kLong) {
    const auto landing = load<Landing>(args - sizeof(Landing));
    auto* destination = reinterpret_cast<std::byte*>(landing.address);
    check_landing(directory_, token.tag, landing);
    if (token.tag.traits() & kCarried) std::copy_n(payload, landing.size, destination);
    payload = destination;
    size = landing.size;
  }
  call(entries_[token.tag.handler()], token, payload, size, args);
}

}  // namespace nabe::am
