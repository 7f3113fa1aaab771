#include "core/ops/coll/named_barrier.h"

#include "core/base/fail.h"

namespace nabe::coll {
namespace {

using Name = NamedBarrier::Name;

Name merge(Name a, Name b) {
  if (a.state == Name::kNamed && b.state == Name::kNamed && a.id != b.id) return {Name::kMismatch};
  return a.state > b.state ? a : b;
}

void merge_into(const void* left, void* right, size_t /*count*/, const void* /*context*/) {
  *static_cast<Name*>(right) = merge(*static_cast<const Name*>(left), *static_cast<Name*>(right));
}

}  // namespace

void NamedBarrier::require_open(bool open, const char* call) const {
  enter(call);
  if (open_ != open) {
    fail(call, open ? "there was no gasnet_barrier_notify before it"
                    : "the last gasnet_barrier_notify has not been waited for");
  }
}

void NamedBarrier::notify(Group& group, Name name, const char* call) {
  require_open(false, call);
  open_ = true;
  mine_ = name;
  event_ = scheduler_.start(
      group,
      {Kind::kReduceToAll, 0, reinterpret_cast<std::byte*>(&agreed_),
       reinterpret_cast<std::byte*>(&mine_), sizeof(Name),
       Reducer(1U << NABE_USER_TYPE, sizeof(Name), 1U << NABE_USER_OP, merge_into, nullptr, call),
       Purpose::kNamedBarrier, "a barrier"},
      call);
}

bool NamedBarrier::wait(Name name, const char* call) {
  require_open(true, call);
  engine_.wait_for(event_, {call});
  return conclude(name);
}

std::optional<bool> NamedBarrier::test(Name name, const char* call) {
  require_open(true, call);
  engine_.poll_for_program();
  if (!nabe::test(event_, call)) return std::nullopt;
  return conclude(name);
}

bool NamedBarrier::conclude(Name name) {
  open_ = false;
  return merge(agreed_, name).state != Name::kMismatch;
}

}  // namespace nabe::coll
