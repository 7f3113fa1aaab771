// Runs the collectives that are in flight. Any thread's poll advances them, one thread at a time,
// and none ever waits while it does.
#pragma once

#include <optional>

#include "core/ops/coll/messages.h"
#include "core/ops/coll/slots.h"
#include "core/progress/observer.h"
#include "core/transport/transports.h"
#include "pshm/biased_lock.h"

namespace nabe::coll {

class Scheduler final : public Source {
 public:
  Scheduler(Job& job, const HangDetector& hangs, const Directory& directory, Engine& engine,
            Transports& transports);
  ~Scheduler();

  // The caller has entered. Fails `call` on a root or a buffer that cannot be right.
  Handle start(Group& group, const Request& request, const char* call,
               Scope scope = Scope::kEverything);
  void run(Group& group, const Request& request, const Reason& reason) {
    engine_.wait_for(start(group, request, reason.call, reason.scope), reason);
  }

  // Each enrolment goes into one group, which takes the rest as Group's constructor does.
  Enrolment enrol(const char* call);
  Group* form(std::span<const Member> members, const Enrolment& common,
              std::span<const uint32_t> parts, uint32_t me);
  // Fails `call` if a collective is still in flight.
  void dissolve(Group* group, const char* call);

  Messages& messages() { return messages_; }
  // As of the last audit.
  std::optional<StalledCollective> stalled();

  bool poll(Scope scope) override;
  bool waits_only_elsewhere(int cpu) override;
  bool audit(Scope scope) override;

 private:
  Handle enqueue(Group& group, const Request& request);
  template <class Last>
  bool advance_and_unlock(Scope scope, Last&& last);
  void finish_first(Group& group);
  void report_stalls();

  pshm::BiasedLock lock_;
  std::vector<Group*> busy_;
  Operation* spare_ = nullptr;
  uint64_t finished_ = 0;
  Engine& engine_;
  const HangDetector& hangs_;
  bool networked_;
  Slots slots_;
  Messages messages_;

  std::mutex report_mutex_;
  std::optional<StalledCollective> stalled_;
};

}  // namespace nabe::coll
