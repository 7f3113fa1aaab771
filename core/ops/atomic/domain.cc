#include "core/ops/atomic/domain.h"

#include <bit>

#include "core/base/fail.h"
#include "core/base/handle_pool.h"
#include "core/ops/coll/reducer.h"

namespace nabe {
namespace {

constexpr uint32_t kPlainOps = (1U << (NABE_CAS + 1)) - 1;
constexpr uint32_t kAtomicOps = kPlainOps | kPlainOps << NABE_FETCHING | 1U << NABE_GET;
constexpr uint32_t kPlainBitOps = 1U << NABE_AND | 1U << NABE_OR | 1U << NABE_XOR;
constexpr uint32_t kBitOps = kPlainBitOps | kPlainBitOps << NABE_FETCHING;

}  // namespace

Domain& Domain::create(Team& team, uint32_t type_bit, uint32_t op_bits, const char* call) {
  if (!std::has_single_bit(type_bit) || type_bit >= 1U << NABE_USER_TYPE) {
    fail(call, "the type is %s; atomics take one of the six built-in types",
         type_names(type_bit).c_str());
  }
  const auto type = static_cast<nabe_type>(std::countr_zero(type_bit));
  const uint32_t invalid = op_bits & ~(type >= NABE_FLT ? kAtomicOps & ~kBitOps : kAtomicOps);
  if (op_bits == 0) fail(call, "the set of operations is empty");
  if (invalid != 0) {
    fail(call, "%s is no atomic operation on %s", op_names(invalid).c_str(),
         type_names(type_bit).c_str());
  }
  Domain& domain = HandlePool<Domain>::take();
  domain._team = team;
  domain._job = *nabe_world;
  domain._ops[type] = op_bits;
  domain.team_ = &team;
  domain.type_ = type;
  return domain;
}

Domain& Domain::of(nabe_domain* handle, const char* call) {
  auto* domain = static_cast<Domain*>(handle);
  if (!domain || !domain->team_)
    fail(call, "the atomic domain %s", domain ? "has been destroyed" : "is null");
  return *domain;
}

void Domain::destroy() {
  *this = Domain();
  HandlePool<Domain>::give_back(*this);
}

bool Domain::start(rma::Rma& rma, const Operation& operation, Counter& done,
                   const SendOptions& options) const {
  const char* call = options.call;
  if (operation.type != type_) {
    fail(call, "the domain was created for %s, not %s", type_names(type_bit()).c_str(),
         type_names(1U << operation.type).c_str());
  }
  if (!std::has_single_bit(operation.op_bit) || !(operation.op_bit & op_bits())) {
    fail(call, "%s is not one of the domain's operations, %s", op_names(operation.op_bit).c_str(),
         op_names(op_bits()).c_str());
  }
  const size_t size = type_size(type_);
  const auto address = reinterpret_cast<uintptr_t>(operation.address);
  if (address % size != 0) fail(call, "%p is not aligned to %zu bytes", operation.address, size);
  const auto op = static_cast<uint32_t>(std::countr_zero(operation.op_bit));
  if (op >= NABE_FETCHING && !operation.result) {
    fail(call, "%s needs a place for its result", op_names(operation.op_bit).c_str());
  }
  const Target target =
      Team::target(operation.by_job_rank ? nabe_world : team_, operation.rank, call);

  rma::AtomicRequest request = {address, type_, op, {}, {}};
  std::memcpy(request.first.data(), operation.first, size);
  std::memcpy(request.second.data(), operation.second, size);
  return rma.apply(target, request, op >= NABE_FETCHING ? operation.result : nullptr, size, done,
                   options);
}

}  // namespace nabe
