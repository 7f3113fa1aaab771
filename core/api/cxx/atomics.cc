#include <nabe/cxx/entries.hpp>

#include <array>

namespace {

// One domain for each type, over the job, with every operation. Creating one is not collective.
gex_AD_t domain_for(nabe_type type) {
  static const auto domains = [] {
    constexpr gex_OP_t kArithmetic = GEX_OP_GET | GEX_OP_SET | GEX_OP_SWAP | GEX_OP_FCAS |
                                     GEX_OP_FADD | GEX_OP_FSUB | GEX_OP_FMIN | GEX_OP_FMAX;
    constexpr gex_OP_t kBitwise = GEX_OP_FAND | GEX_OP_FOR | GEX_OP_FXOR;
    std::array<gex_AD_t, NABE_USER_TYPE> all = {};
    for (unsigned each = 0; each < all.size(); ++each) {
      gex_AD_Create(&all[each], nabe_cxx_world("nabe::RemoteRef"), 1U << each,
                    each < NABE_FLT ? kArithmetic | kBitwise : kArithmetic, 0);
    }
    return all;
  }();
  return domains[type];
}

}  // namespace

void nabe_cxx_atomic(nabe_type type, gex_OP_t op, gex_Rank_t rank, void* address,
                     const void* operands, void* result) {
  gex_Event_Wait(
      nabe_atomic(domain_for(type), type, result, rank, address, op, operands, 0, NABE_NB));
}
