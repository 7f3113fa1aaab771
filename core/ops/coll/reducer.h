// Combines two vectors, element by element, with a built-in or a program's operation.
// The left operand always comes from the lower ranks.
#pragma once

#include <nabe/abi_atomic.h>

#include <cstddef>
#include <span>
#include <string>

namespace nabe {

size_t type_size(nabe_type type);
// "GEX_OP_ADD|GEX_OP_MIN", from a set of bits.
std::string bit_names(uint32_t bits, const char* prefix, std::span<const char* const> words);
std::string type_names(uint32_t bits);
std::string op_names(uint32_t bits);

namespace coll {

class Reducer {
 public:
  using UserFunction = void (*)(const void* left, void* right_and_result, size_t count,
                                const void* context);

  Reducer() = default;
  // Fails `call` unless the arguments make a reduction.
  Reducer(uint32_t type_bit, size_t element_size, uint32_t op_bit, UserFunction function,
          const void* context, const char* call);

  size_t element_size() const { return element_size_; }
  bool needs_rank_order() const { return op_ == NABE_USER_OP_IN_ORDER; }
  // Whether the operands' order and grouping can change the result, if only by rounding.
  bool order_matters() const { return op_ >= NABE_USER_OP || type_ >= NABE_FLT; }
  // What ranks must agree on.
  uint64_t identity() const { return element_size_ << 8 | type_ << 5 | op_; }

  // `out` may be either operand.
  void combine(const std::byte* left, const std::byte* right, std::byte* out, size_t bytes) const {
    if (kernel_) [[likely]]
      return kernel_(left, right, out, bytes);
    combine_by_user(left, right, out, bytes);
  }

 private:
  using Kernel = void (*)(const std::byte*, const std::byte*, std::byte*, size_t);
  void combine_by_user(const std::byte* left, const std::byte* right, std::byte* out,
                       size_t bytes) const;

  Kernel kernel_ = nullptr;
  UserFunction function_ = nullptr;
  const void* context_ = nullptr;
  size_t element_size_ = 1;
  uint32_t type_ = 0;
  uint32_t op_ = 0;
};

}  // namespace coll
}  // namespace nabe
