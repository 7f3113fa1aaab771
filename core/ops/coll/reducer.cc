#include "core/ops/coll/reducer.h"

#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "core/base/abi/vector_loops.h"
#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe {
namespace {

// T is the type that compares, and Math the one that wraps around.
template <class T, class Math, nabe_op kOp, size_t kWidth>
[[gnu::always_inline]] inline size_t combine_blocks(const std::byte* left, const std::byte* right,
                                                    std::byte* out, size_t at, size_t bytes) {
  using Element = std::conditional_t<kOp == NABE_MIN || kOp == NABE_MAX, T, Math>;
  using Block [[gnu::vector_size(kWidth)]] = Element;
  for (; at + kWidth <= bytes; at += kWidth) {
    Block a;
    Block b;
    std::memcpy(&a, left + at, kWidth);
    std::memcpy(&b, right + at, kWidth);
    if constexpr (kOp == NABE_AND) b = a & b;
    if constexpr (kOp == NABE_OR) b = a | b;
    if constexpr (kOp == NABE_XOR) b = a ^ b;
    if constexpr (kOp == NABE_ADD) b = a + b;
    if constexpr (kOp == NABE_MULT) b = a * b;
    if constexpr (kOp == NABE_MIN) b = a < b ? a : b;
    if constexpr (kOp == NABE_MAX) b = a > b ? a : b;
    std::memcpy(out + at, &b, kWidth);
  }
  return at;
}

template <class T, class Math, nabe_op kOp, size_t kWidth = 16>
[[gnu::always_inline]] inline void combine(const std::byte* left, const std::byte* right,
                                           std::byte* out, size_t bytes) {
  const size_t at = combine_blocks<T, Math, kOp, kWidth>(left, right, out, 0, bytes);
  combine_blocks<T, Math, kOp, sizeof(T)>(left, right, out, at, bytes);
}

#if defined(__x86_64__)
template <class T, class Math, nabe_op kOp>
[[gnu::target("avx2")]] void combine_wide(const std::byte* left, const std::byte* right,
                                          std::byte* out, size_t bytes) {
  combine<T, Math, kOp, 32>(left, right, out, bytes);
}
#endif

template <class T, class Math, nabe_op kOp>
void kernel(const std::byte* left, const std::byte* right, std::byte* out, size_t bytes) {
#if defined(__x86_64__)
  if (bytes >= 64 && vector_loops.for_reductions)
    return combine_wide<T, Math, kOp>(left, right, out, bytes);
#endif
  combine<T, Math, kOp>(left, right, out, bytes);
}

template <class T, class Math>
constexpr auto kernels_for() {
  std::array<decltype(&kernel<T, Math, NABE_ADD>), NABE_MAX + 1> row = {};
  row[NABE_ADD] = kernel<T, Math, NABE_ADD>;
  row[NABE_MULT] = kernel<T, Math, NABE_MULT>;
  row[NABE_MIN] = kernel<T, Math, NABE_MIN>;
  row[NABE_MAX] = kernel<T, Math, NABE_MAX>;
  if constexpr (std::is_integral_v<T>) {
    row[NABE_AND] = kernel<T, Math, NABE_AND>;
    row[NABE_OR] = kernel<T, Math, NABE_OR>;
    row[NABE_XOR] = kernel<T, Math, NABE_XOR>;
  }
  return row;
}

#define NABE_KERNELS(NAME, T, Bits, Math, INTEGER) kernels_for<T, Math>(),
#define NABE_SIZE(NAME, T, ...) sizeof(T),
constexpr std::array kKernels = {NABE_EACH_TYPE(NABE_KERNELS)};
constexpr std::array kSizes = {NABE_EACH_TYPE(NABE_SIZE)};

}  // namespace

std::string bit_names(uint32_t bits, const char* prefix, std::span<const char* const> words) {
  std::string text;
  for (; bits != 0; bits &= bits - 1) {
    const size_t bit = std::countr_zero(bits);
    text += text.empty() ? "" : "|";
    text += bit < words.size() && words[bit] ? prefix + std::string(words[bit])
                                             : format_text("%#x", 1U << bit);
  }
  return text.empty() ? "0" : text;
}

size_t type_size(nabe_type type) { return kSizes[type]; }

std::string type_names(uint32_t bits) {
  static constexpr std::array kWords = {"I32", "U32", "I64", "U64", "FLT", "DBL", "USER"};
  return bit_names(bits, "GEX_DT_", kWords);
}

std::string op_names(uint32_t bits) {
  static constexpr std::array<const char*, 32> kWords = {
      "AND",  "OR",    "XOR",   "ADD",   "SUB",  "MULT", "MIN",   "MAX",   "INC",  "DEC",    "SET",
      "CAS",  nullptr, nullptr, nullptr, "FAND", "FOR",  "FXOR",  "FADD",  "FSUB", "FMULT",  "FMIN",
      "FMAX", "FINC",  "FDEC",  "SWAP",  "FCAS", "GET",  nullptr, nullptr, "USER", "USER_NC"};
  return bit_names(bits, "GEX_OP_", kWords);
}

namespace coll {

Reducer::Reducer(uint32_t type_bit, size_t element_size, uint32_t op_bit, UserFunction function,
                 const void* context, const char* call)
    : function_(function),
      context_(context),
      element_size_(element_size),
      type_(std::countr_zero(type_bit)),
      op_(std::countr_zero(op_bit)) {
  if (type_ < kKernels.size() && op_ <= NABE_MAX) kernel_ = kKernels[type_][op_];
  if (type_ > NABE_USER_TYPE || type_bit != 1U << type_ || op_ > NABE_USER_OP_IN_ORDER ||
      op_bit != 1U << op_ || (!kernel_ && op_ < NABE_USER_OP)) [[unlikely]] {
    fail(call, "%s on %s is no reduction", op_names(op_bit).c_str(), type_names(type_bit).c_str());
  }
  if (type_ == NABE_USER_TYPE ? element_size == 0 : element_size != kSizes[type_]) [[unlikely]] {
    fail(call, "an element of %s cannot have %zu bytes", type_names(type_bit).c_str(),
         element_size);
  }
  if (!kernel_ && !function) [[unlikely]]
    fail(call, "%s needs a function", op_names(op_bit).c_str());
}

void Reducer::combine_by_user(const std::byte* left, const std::byte* right, std::byte* out,
                              size_t bytes) const {
  if (bytes == 0) return;
  std::vector<std::byte> saved;
  if (out == left) left = (saved = std::vector(left, left + bytes)).data();
  if (out != right) std::memcpy(out, right, bytes);
  function_(left, out, bytes / element_size_, context_);
}

}  // namespace coll
}  // namespace nabe
