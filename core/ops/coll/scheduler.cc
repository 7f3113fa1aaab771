#include "core/ops/coll/scheduler.h"

#include <mutex>

#include "core/base/fail.h"
#include "core/ops/coll/absence.h"
#include "core/ops/coll/algorithms.h"

namespace nabe::coll {
namespace {

uint64_t moves(const Group& group) {
  return group.board.step() + group.messages_taken + group.sequence;
}

const char* name_of(const Group& busy) {
  const Request& request = busy.first->request;
  return request.name ? request.name : kind_name(request.kind);
}

}  // namespace

Scheduler::Scheduler(Job& job, const HangDetector& hangs, const Directory& directory,
                     Engine& engine, Transports& transports)
    : engine_(engine),
      hangs_(hangs),
      networked_(job.networked()),
      slots_(job.region(), directory, engine.inbox().mailboxes()),
      messages_([&transports](Rank rank) -> Transport& { return transports.to(rank); }) {
  engine_.attach(Engine::kCollectives, *this);
}

Scheduler::~Scheduler() {
  while (spare_) delete std::exchange(spare_, spare_->next);
}

[[gnu::always_inline]] inline Handle Scheduler::enqueue(Group& group, const Request& request) {
  const std::lock_guard lock(lock_);
  Operation* operation = spare_ ? std::exchange(spare_, spare_->next) : new Operation;
  operation->request = request;
  if (!group.first) {
    group.begin(request);
    if (advance(group, operation->request)) {
      operation->next = std::exchange(spare_, operation);
      return Handle();
    }
    busy_.push_back(&group);
    engine_.want(Engine::kCollectives, true);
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

// Runs every collective as far as it goes, and then `last`. Returns whether any moved.
template <class Last>
[[gnu::always_inline]] inline bool Scheduler::advance_and_unlock(Scope scope, Last&& last) {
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
  if (busy_.empty()) engine_.want(Engine::kCollectives, false);
  last();
  const bool any_finished = finished_ != finished_before;
  lock_.unlock();
  if (any_finished) engine_.deliver_received(scope);
  return moved;
}

bool Scheduler::poll(Scope scope) {
  if (!lock_.try_lock()) {
    Engine::stay_awake();  // its holder may have looked too early
    return false;
  }
  return advance_and_unlock(scope, [] {});
}

bool Scheduler::waits_only_elsewhere(int cpu) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  return lock && busy_.size() == 1 && busy_[0]->posted && busy_[0]->board.all_posted_on(cpu);
}

bool Scheduler::audit(Scope scope) {
  if (!lock_.try_lock()) return false;
  report_stalls();
  if (scope == Scope::kReplies || !hangs_.any_has_left()) {
    lock_.unlock();
    return false;
  }
  // A member may have done its part just before it left, so each collective gets another turn.
  std::vector<Absence> absences;
  for (const Group* group : busy_) {
    if (const std::optional<Absence> absence = find_absence(hangs_, *group))
      absences.push_back(*absence);
  }
  return advance_and_unlock(scope, [&] {
    for (const Absence& absence : absences) {
      if (absence.still_blocks()) hangs_.give_up(absence.job_rank(), name_of(*absence.group));
    }
  });
}

std::optional<StalledCollective> Scheduler::stalled() {
  const std::lock_guard report(report_mutex_);
  return stalled_;
}

void Scheduler::report_stalls() {
  std::optional<StalledCollective> found;
  for (Group* group : busy_) {
    const Rank awaited = group->member(group->awaited).job_rank;
    if (!found)
      found = {name_of(*group), group->member(0).enrolment.address + 1, group->size(), awaited};
    if (std::exchange(group->audited_at, moves(*group)) == moves(*group) &&
        !group->is_here(group->awaited) && !hangs_.is_reported(awaited) &&
        std::exchange(group->probed_at, moves(*group)) != moves(*group)) {
      // Shows the awaited member what this rank is in, in case it waits in something else.
      messages_.send(*group, group->awaited, 0, Messages::Form::kProbe);
    }
  }
  const std::lock_guard report(report_mutex_);
  stalled_ = found;
}

void Scheduler::finish_first(Group& group) {
  Operation* operation = std::exchange(group.first, group.first->next);
  (*operation->event)[Part::kWhole].store(0, std::memory_order_release);
  ++finished_;
  operation->next = std::exchange(spare_, operation);
  if (group.first) group.begin(group.first->request);
}

Handle Scheduler::start(Group& group, const Request& request, const char* call, Scope scope) {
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
  const Handle handle = enqueue(group, request);
  if (handle.bits() == 0) engine_.deliver_received(scope);
  return handle;
}

Enrolment Scheduler::enrol(const char* call) {
  const std::lock_guard lock(lock_);
  const Enrolment enrolment = slots_.take(call);
  if (networked_) messages_.open(enrolment.address);
  return enrolment;
}

Group* Scheduler::form(std::span<const Member> members, const Enrolment& common,
                       std::span<const uint32_t> parts, uint32_t me) {
  const std::lock_guard lock(lock_);
  const auto locate = [this](const Member& neighbour) { return slots_.locate(neighbour); };
  auto* group = new Group(members, common, parts, me, {locate, messages_, engine_.crowded()});
  if (networked_) messages_.note_formed(*group);
  return group;
}

void Scheduler::dissolve(Group* group, const char* call) {
  const std::lock_guard lock(lock_);
  if (group->first)
    fail(call, "%s is still in flight on the team", kind_name(group->first->request.kind));
  const std::unique_ptr<Group> ended(group);
  if (networked_) messages_.close(ended->member(ended->me()).enrolment.address);
  slots_.retire(*ended);
}

}  // namespace nabe::coll
