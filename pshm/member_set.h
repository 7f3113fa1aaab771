// A set of a neighborhood's members, in shared memory, which any of them may change at any time.
// All zeros is the empty set.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace nabe::pshm {

class MemberSet {
 public:
  static constexpr uint32_t kMostMembers = 4096;

  // Returns whether the member was absent.
  bool add(uint32_t member) {
    std::atomic<uint64_t>& word = words_[member / 64];
    return !(word.load(std::memory_order_relaxed) & bit(member)) &&
           !(word.fetch_or(bit(member)) & bit(member));
  }

  void remove(uint32_t member) { words_[member / 64].fetch_and(~bit(member)); }

  // Calls visit(member) for each of the first `members` that is present, until it returns false.
  template <class Visit>
  void for_each(uint32_t members, Visit&& visit) const {
    for (uint32_t first = 0; first < members; first += 64) {
      for (uint64_t bits = words_[first / 64].load(); bits != 0; bits &= bits - 1) {
        if (!visit(first + std::countr_zero(bits))) return;
      }
    }
  }

 private:
  static uint64_t bit(uint32_t member) { return uint64_t{1} << member % 64; }

  std::array<std::atomic<uint64_t>, kMostMembers / 64> words_;
};

}  // namespace nabe::pshm
