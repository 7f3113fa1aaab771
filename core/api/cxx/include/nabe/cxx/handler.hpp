// Typed active messages. A message names its handler by a word that the ranks agreed on when they
// created it together, never by an address, and no message outlives its handler.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "job.hpp"

namespace nabe::inline v0 {

// The message that is being handled. A handler that wants it takes it as its first parameter.
class Token {
 public:
  explicit Token(gex_Token_t handle) : handle_(handle) {}
  gex_Token_t handle() const { return handle_; }
  Rank source() const { return nabe_cxx_source(handle_); }

 private:
  gex_Token_t handle_;
};

namespace detail {

// The size of an element, for the two types that travel with their elements.
template <class T>
inline constexpr size_t kElement = 0;
template <Plain T>
  requires(alignof(T) <= alignof(std::max_align_t))
inline constexpr size_t kElement<std::span<const T>> = sizeof(T);
template <>
inline constexpr size_t kElement<std::string_view> = 1;

// Each argument takes whole words, and the handler's own word comes last.
template <class... Args>
struct Layout {
  static constexpr auto kOffsets = [] {
    std::array<size_t, sizeof...(Args) + 1> offsets = {};
    [[maybe_unused]] size_t i = 0;
    ((offsets[i + 1] = offsets[i] + (kElement<Args> != 0 ? 0 : (sizeof(Args) + 3) / 4), ++i), ...);
    return offsets;
  }();
  static constexpr size_t kWords = kOffsets.back() + 1;
  static constexpr size_t kElementBytes = (kElement<Args> + ... + 0);

  static constexpr bool fits(size_t size) {
    if constexpr (kElementBytes == 0) {
      return size == kWords * 4;
    } else {
      return size >= kWords * 4 && (size - kWords * 4) % kElementBytes == 0;
    }
  }

  // Tells handlers of different types apart, alike for every compiler.
  static constexpr uint64_t kSignature = [] {
    uint64_t hash = 0;
    ((hash = (hash + (sizeof(Args) << 32 | kElement<Args> << 4 | type_of<Args>())) * 0x100000001b3),
     ...);
    return hash;
  }();

  static_assert(((Plain<Args> || kElement<Args> != 0) && ...),
                "a handler takes trivially copyable values other than pointers, and at most one "
                "std::span<const T> or std::string_view");
  static_assert(((kElement<Args> != 0) + ... + 0) <= 1, "a handler takes at most one span");
  static_assert(kElementBytes == 0 || kWords <= NABE_CXX_MOST_WORDS,
                "beside a span, a handler's arguments may have 116 bytes");
  static_assert(kWords * 4 <= gex_AM_LUBRequestMedium(), "a message may have 65416 bytes");
};

template <class Function>
struct SignatureOf;
template <class... Args>
struct SignatureOf<std::function<void(Args...)>> {
  using Type = void(std::remove_cvref_t<Args>...);
};
template <class First, class... Args>
  requires std::is_same_v<std::remove_cvref_t<First>, Token>
struct SignatureOf<std::function<void(First, Args...)>>
    : SignatureOf<std::function<void(Args...)>> {};

}  // namespace detail

// A function that any rank can run on any other. It is brief, and never waits or sends, except for
// one reply. Creating and destroying a Handler are collective over the job.
template <class Signature>
class Handler;

template <class... Args>
class Handler<void(Args...)> {
  using Layout = detail::Layout<Args...>;

 public:
  // `function` takes Args, after a Token if it wants one. It may run before this returns, so in a
  // class, declare handlers after the members that they use.
  template <class F>
    requires std::invocable<F&, Args...> || std::invocable<F&, Token, Args...>
  Handler(F function)
      : function_(new F(std::move(function)), [](void* f) { delete static_cast<F*>(f); }) {
    const nabe_cxx_handler handler = {invoke<F>, function_.get(), Layout::kSignature};
    nabe_cxx_add_handler(&handler, &word_);
  }
  Handler(const Handler&) = delete;
  Handler& operator=(const Handler&) = delete;

  // Waits as quiesce() does.
  ~Handler() {
    if (scope_.ends_normally("a nabe::Handler")) nabe_cxx_drain_handler();
    nabe_cxx_remove_handler(word_);
  }

  // The arguments are copied by the time that these return. Messages arrive in any order.
  void send(Rank rank, const Args&... args) const { post(request, rank, args...); }
  void reply(Token token, const Args&... args) const {
    post(nabe_cxx_reply, token.handle(), args...);
  }

 private:
  static void request(Rank rank, const int32_t* words, size_t count, const void* span,
                      size_t span_bytes) {
    if constexpr (Layout::kElementBytes == 0 && Layout::kWords <= NABE_CXX_MOST_WORDS) {
      nabe_cxx_request_words(rank, words, count);
    } else {
      nabe_cxx_request(rank, words, count, span, span_bytes);
    }
  }

  template <class Post, class To>
  [[gnu::always_inline]] void post(Post entry, To to, const Args&... args) const {
    std::array<int32_t, Layout::kWords> words = {};
    std::span<const std::byte> span;
    size_t i = 0;
    [[maybe_unused]] const auto pack = [&]<class T>(const T& arg) {
      if constexpr (detail::kElement<T> != 0) {
        span = std::as_bytes(std::span(arg.data(), arg.size()));
      } else {
        std::memcpy(&words[Layout::kOffsets[i]], &arg, sizeof arg);
      }
      ++i;
    };
    (pack(args), ...);
    words.back() = word_;
    if constexpr (Layout::kWords <= NABE_CXX_MOST_WORDS) {
      entry(to, words.data(), words.size(), span.data(), span.size());
    } else {
      entry(to, &words.back(), 1, words.data(), sizeof words - 4);
    }
  }

  template <class T>
  static T unpack(const void* body, size_t span_bytes, size_t word) {
    if constexpr (detail::kElement<T> != 0) {
      return T(static_cast<const typename T::value_type*>(body), span_bytes / detail::kElement<T>);
    } else {
      return detail::load<T>(static_cast<const std::byte*>(body) + span_bytes + word * 4);
    }
  }

  // An exception has nowhere to go, and ends the job.
  template <class F>
  static void invoke(gex_Token_t token, const void* body, size_t size, void* function) noexcept {
    if (!Layout::fits(size)) [[unlikely]]
      return nabe_cxx_refuse(token, size, "that does not fit its handler's parameters");
    const size_t span_bytes = size - Layout::kWords * 4;
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      F& f = *static_cast<F*>(function);
      if constexpr (std::invocable<F&, Token, Args...>) {
        f(Token(token), unpack<Args>(body, span_bytes, Layout::kOffsets[kIndex])...);
      } else {
        f(unpack<Args>(body, span_bytes, Layout::kOffsets[kIndex])...);
      }
    }(std::index_sequence_for<Args...>());
  }

  std::unique_ptr<void, void (*)(void*)> function_;
  int32_t word_ = 0;
  detail::CollectiveScope scope_;
};

// The argument types follow from the function's.
template <class F>
Handler(F)
    -> Handler<typename detail::SignatureOf<decltype(std::function(std::declval<F>()))>::Type>;

}  // namespace nabe::inline v0
