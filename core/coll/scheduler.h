// Runs the collectives that are in flight. Any thread's poll advances them, one thread at a time,
// and none ever waits while it does.
#pragma once

#include <memory>
#include <optional>

#include "core/coll/group.h"
#include "core/progress/observer.h"

namespace nabe::coll {

// The caller has entered. Fails `call` on a root or a buffer that cannot be right.
Handle start(Group& group, const Request& request, const char* call,
             Scope scope = Scope::kEverything);

inline void run(Group& group, const Request& request, const Reason& reason) {
  wait(start(group, request, reason.call, reason.scope), reason);
}

// An enrolment goes into a group, or is given back.
Enrolment enrol(const char* call);
void give_back(const Enrolment& unused);
Group* form_group(std::span<const Member> members, std::span<const uint32_t> parts, uint32_t me);
// From every rank's first enrolment.
Group* form_world(const Enrolment& enrolment);
// Fails `call` if a collective is still in flight.
void dissolve(Group* group, const char* call);

// As of the last audit.
std::optional<StalledCollective> stalled_collective();

}  // namespace nabe::coll
