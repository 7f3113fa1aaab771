// Atomic domains, and the atomics that the inline path does not do: mistakes, and remote targets.
// Every atomic is a CPU instruction on the word's own host, so all of them are coherent.
#pragma once

#include <nabe/abi_atomic.h>

#include "core/ops/rma/rma.h"
#include "core/ops/team/team.h"

namespace nabe {

class Domain : public nabe_domain {
 public:
  // Fails `call` unless the type has all of the operations.
  static Domain& create(Team& team, uint32_t type_bit, uint32_t op_bits, const char* call);
  static Domain& of(nabe_domain* handle, const char* call);
  void destroy();

  Team& team() const { return *team_; }
  uint32_t type_bit() const { return 1U << type_; }
  uint32_t op_bits() const { return _ops[type_]; }

  struct Operation {
    nabe_type type;
    uint32_t op_bit;
    Rank rank;
    bool by_job_rank;
    void* address;
    const void* first;
    const void* second;
    void* result;
  };
  // Returns false only if it was immediate and found no room.
  bool start(rma::Rma& rma, const Operation& operation, Counter& done,
             const SendOptions& options) const;

  Notes notes;

 private:
  Team* team_ = nullptr;
  nabe_type type_ = NABE_I32;
};

}  // namespace nabe
