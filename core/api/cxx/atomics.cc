#include <nabe/cxx/entries.hpp>

#include <array>

#include "core/runtime/context.h"

namespace {

// One domain for each type, over the job, with every operation. Creating one is not collective.
struct Domains {
  Domains() {
    constexpr gex_OP_t kArithmetic = GEX_OP_GET | GEX_OP_SET | GEX_OP_SWAP | GEX_OP_FCAS |
                                     GEX_OP_FADD | GEX_OP_FSUB | GEX_OP_FMIN | GEX_OP_FMAX;
    constexpr gex_OP_t kBitwise = GEX_OP_FAND | GEX_OP_FOR | GEX_OP_FXOR;
    for (unsigned each = 0; each < all.size(); ++each) {
      gex_AD_Create(&all[each], nabe_cxx_world("nabe::RemoteRef"), 1U << each,
                    each < NABE_FLT ? kArithmetic | kBitwise : kArithmetic, 0);
    }
  }
  Domains(const Domains&) = delete;
  ~Domains() {
    for (gex_AD_t domain : all) gex_AD_Destroy(domain);
  }

  std::array<gex_AD_t, NABE_USER_TYPE> all = {};
};

}  // namespace

void nabe_cxx_atomic(nabe_type type, gex_OP_t op, gex_Rank_t rank, void* address,
                     const void* operands, void* result) {
  gex_Event_Wait(nabe_atomic(nabe::per_job<Domains>().all[type], type, result, rank, address, op,
                             operands, 0, NABE_NB));
}
