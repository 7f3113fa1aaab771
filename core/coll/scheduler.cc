#include "core/coll/scheduler.h"

#include <mutex>

#include "core/coll/absence.h"
#include "core/coll/algorithms.h"
#include "core/coll/flat.h"
#include "core/coll/messages.h"
#include "core/coll/slots.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/link/departures.h"

namespace nabe::coll {
namespace {

uint64_t moves(const Group& group) { return group.board.step() + group.messages + group.sequence; }

const char* name_of(const Group& busy) {
  const Request& request = busy.first->request;
  return request.name ? request.name : kind_name(request.kind);
}

// Runs the group's current collective as far as it goes; returns whether it has finished.
[[gnu::always_inline]] inline bool advance(Group& group, const Request& request) {
  if (!group.resume) [[likely]] {
    if (group.posted || is_flat(group, request)) return advance_flat(group, request);
    group.task = perform(group, request);
    group.resume = group.task.frame();
  }
  guarded(kind_name(request.kind), group.resume);
  if (!group.task.frame().done()) return false;
  group.task = {};
  group.resume = {};
  return true;
}

class Scheduler final : public Source {
 public:
  Handle start(Group& group, const Request& request) {
    const std::lock_guard lock(guard);
    Operation* operation = spare_ ? std::exchange(spare_, spare_->next) : new Operation;
    operation->request = request;
    if (!group.first) {
      group.begin(request);
      if (advance(group, operation->request)) {
        operation->next = std::exchange(spare_, operation);
        return Handle();
      }
      busy_.push_back(&group);
      engine.want(Engine::kCollectives, true);
    }
    (group.first ? group.last->next : group.first) = operation;
    group.last = operation;
    Event& event = new_event();
    operation->next = nullptr;
    operation->event = &event;
    event.awaited = false;
    event[Part::kWhole].store(1, std::memory_order_relaxed);
    return Handle(event);
  }

  bool poll(Scope scope) override {
    if (!guard.try_lock()) {
      engine.ring();  // its holder may have looked too early, so this thread must not sleep yet
      return false;
    }
    return advance_and_unlock(scope, [] {});
  }

  bool waits_only_elsewhere(int cpu) override {
    const std::unique_lock lock(guard, std::try_to_lock);
    return lock && busy_.size() == 1 && busy_[0]->posted && busy_[0]->board.all_posted_on(cpu);
  }

  bool audit(Scope scope) override {
    if (!guard.try_lock()) return false;
    report_stalls();
    if (scope == Scope::kReplies || !departures::any()) {
      guard.unlock();
      return false;
    }
    // A member may have done its part just before it left, so each collective gets another turn.
    std::vector<Absence> absences;
    for (const Group* group : busy_) {
      if (const std::optional<Absence> absence = find_absence(*group)) absences.push_back(*absence);
    }
    return advance_and_unlock(scope, [&] {
      for (const Absence& absence : absences) {
        if (absence.still_blocks())
          departures::give_up(absence.job_rank(), name_of(*absence.group));
      }
    });
  }

  std::optional<StalledCollective> stalled() {
    const std::lock_guard report(report_mutex_);
    return stalled_;
  }

  pshm::BiasedLock guard;

 private:
  // Runs every collective as far as it goes, and then `last`. Returns whether any moved.
  template <class Last>
  [[gnu::always_inline]] bool advance_and_unlock(Scope scope, Last&& last) {
    const uint64_t finished_before = finished_;
    bool moved = false;
    for (size_t i = busy_.size(); i-- != 0;) {
      Group& group = *busy_[i];
      const uint64_t before = moves(group);
      while (group.first && advance(group, group.first->request)) finish_first(group);
      moved |= !group.first || moves(group) != before;
      if (group.first) continue;
      busy_[i] = busy_.back();
      busy_.pop_back();
    }
    if (busy_.empty()) engine.want(Engine::kCollectives, false);
    last();
    const bool any_finished = finished_ != finished_before;
    guard.unlock();
    if (any_finished) engine.deliver_received(scope);
    return moved;
  }

  void report_stalls() {
    std::optional<StalledCollective> found;
    for (Group* group : busy_) {
      const Rank awaited = group->member(group->awaited).job_rank;
      if (!found)
        found = {name_of(*group), group->member(0).enrolment.address + 1, group->size(), awaited};
      if (std::exchange(group->audited_at, moves(*group)) == moves(*group) &&
          !is_neighbour(directory.peer(awaited)) && !departures::is_reported(awaited) &&
          std::exchange(group->probed_at, moves(*group)) != moves(*group)) {
        probe(*group);
      }
    }
    const std::lock_guard report(report_mutex_);
    stalled_ = found;
  }

  void finish_first(Group& group) {
    Operation* operation = std::exchange(group.first, group.first->next);
    (*operation->event)[Part::kWhole].store(0, std::memory_order_release);
    ++finished_;
    operation->next = std::exchange(spare_, operation);
    if (group.first) group.begin(group.first->request);
  }

  std::vector<Group*> busy_;
  Operation* spare_ = nullptr;
  uint64_t finished_ = 0;
  std::mutex report_mutex_;
  std::optional<StalledCollective> stalled_;
};

// Never destroyed: threads may still poll while the process exits.
union Lasting {
  constexpr Lasting() : scheduler() {}
  ~Lasting() {}
  Scheduler scheduler;
} constinit lasting;
Scheduler& scheduler = lasting.scheduler;

Group* addressed(Group* group) {
  if (job().networked()) settle_at_address(*group);
  return group;
}

}  // namespace

Handle start(Group& group, const Request& request, const char* call, Scope scope) {
  if (request.root >= group.size()) [[unlikely]] {
    fail(call, "the root is rank %u, but the team has %u ranks", request.root, group.size());
  }
  if (request.size != 0) {
    const bool is_root = request.root == group.me();
    if (!request.from && (is_root || request.kind != Kind::kBroadcast))
      fail(call, "the source is null");
    if (!request.to && (is_root || request.kind != Kind::kReduceToOne))
      fail(call, "the destination is null");
  }
  const Handle handle = scheduler.start(group, request);
  if (handle.bits() == 0) engine.deliver_received(scope);
  return handle;
}

Enrolment enrol(const char* call) {
  const std::lock_guard lock(scheduler.guard);
  const Enrolment enrolment = slots().take(call);
  if (enrolment.address == 0) engine.attach(Engine::kCollectives, scheduler);
  if (job().networked()) open_address(enrolment.address);
  return enrolment;
}

void give_back(const Enrolment& unused) {
  const std::lock_guard lock(scheduler.guard);
  if (job().networked()) close_address(unused.address);
  slots().give_back(unused);
}

Group* form_group(std::span<const Member> members, std::span<const uint32_t> parts, uint32_t me) {
  const std::lock_guard lock(scheduler.guard);
  return addressed(new Group(members, parts, me));
}

Group* form_world(const Enrolment& enrolment) {
  const std::lock_guard lock(scheduler.guard);
  return addressed(new Group(enrolment));
}

void dissolve(Group* group, const char* call) {
  const std::lock_guard lock(scheduler.guard);
  if (group->first)
    fail(call, "%s is still in flight on the team", kind_name(group->first->request.kind));
  const std::unique_ptr<Group> ended(group);
  if (job().networked()) close_address(ended->member(ended->me()).enrolment.address);
  slots().retire(*ended);
}

std::optional<StalledCollective> stalled_collective() { return scheduler.stalled(); }

}  // namespace nabe::coll
