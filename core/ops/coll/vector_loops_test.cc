// Copies and reductions, with the AVX2 loops forced off and on.
#include "core/base/abi/vector_loops.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "core/ops/coll/reducer.h"

#if defined(__x86_64__)
namespace nabe {
namespace {

class VectorLoop : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this processor has no AVX2";
    vector_loops = {GetParam(), GetParam()};
  }
  void TearDown() override { vector_loops = chosen_; }

 private:
  VectorLoops chosen_ = vector_loops;
};

INSTANTIATE_TEST_SUITE_P(Forced, VectorLoop, testing::Bool());

std::vector<uint8_t> noise(size_t size) {
  std::vector<uint8_t> bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = (i * 0x9e3779b1) >> 13;
  return bytes;
}

TEST_P(VectorLoop, ACopyMovesExactlyItsBytesAtAnyAlignment) {
  for (const size_t size : {1024, 1025, 2047, 2048, 2111, 2112, 2113, 70001}) {
    const std::vector<uint8_t> from = noise(size + 64);
    for (size_t skew = 0; skew < 128; ++skew) {
      std::vector<uint8_t> to(size + 192, 0xee);
      std::vector<uint8_t> expected = to;
      std::copy_n(&from[skew % 5], size, &expected[skew]);
      nabe_copy(&to[skew], &from[skew % 5], size);
      ASSERT_EQ(to, expected) << size << " bytes at " << skew;
    }
  }
}

TEST_P(VectorLoop, ACopysRangesMayOverlap) {
  constexpr size_t kSize = 5000, kFrom = 6000;
  for (const size_t to :
       {kFrom - kSize, kFrom - kSize + 1, kFrom - 1, kFrom, kFrom + 33, kFrom + kSize - 1}) {
    std::vector<uint8_t> bytes = noise(3 * kFrom);
    std::vector<uint8_t> expected = bytes;
    std::copy_n(&bytes[kFrom], kSize, &expected[to]);
    nabe_copy(&bytes[to], &bytes[kFrom], kSize);
    EXPECT_EQ(bytes, expected) << "to " << to;
  }
}

template <class T, class Op>
void expect_combines(nabe_type type, nabe_op op, Op model) {
  const coll::Reducer reducer(1U << type, sizeof(T), 1U << op, nullptr, nullptr, "test");
  for (size_t count = 1; count < 70; ++count) {
    std::vector<T> left(count), right(count), out(count + 1, 77), expected = out;
    for (size_t i = 0; i < count; ++i) {
      left[i] = static_cast<T>(static_cast<int>(i * 37 % 101) - 50);
      right[i] = static_cast<T>(static_cast<int>(i * 53 % 89) - 40);
      expected[i] = model(left[i], right[i]);
    }
    const auto bytes = [](std::vector<T>& values) {
      return reinterpret_cast<std::byte*>(values.data());
    };
    reducer.combine(bytes(left), bytes(right), bytes(out), count * sizeof(T));
    ASSERT_EQ(out, expected) << type_names(1U << type) << " " << op_names(1U << op);
  }
}

template <class T>
void expect_all_combine(nabe_type type) {
  expect_combines<T>(type, NABE_ADD, std::plus());
  expect_combines<T>(type, NABE_MULT, std::multiplies());
  expect_combines<T>(type, NABE_MIN, [](T a, T b) { return std::min(a, b); });
  expect_combines<T>(type, NABE_MAX, [](T a, T b) { return std::max(a, b); });
  if constexpr (std::is_integral_v<T>) {
    expect_combines<T>(type, NABE_AND, std::bit_and());
    expect_combines<T>(type, NABE_OR, std::bit_or());
    expect_combines<T>(type, NABE_XOR, std::bit_xor());
  }
}

TEST_P(VectorLoop, EveryReductionMatchesPlainArithmetic) {
#define NABE_EXPECT(NAME, T, ...) expect_all_combine<T>(NABE_##NAME);
  NABE_EACH_TYPE(NABE_EXPECT)
}

}  // namespace
}  // namespace nabe
#endif
