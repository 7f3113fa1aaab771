#include "core/runtime/context.h"

#include <cinttypes>

#include "core/base/environment.h"
#include "core/base/low_descriptors.h"
#include "core/launch/supervisor/supervisor.h"
#include "core/runtime/introductions.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstContactTime = 10s;

void print_settings() {
  for (const Setting& setting : setting_table()) {
    const std::string value(given_value(setting));
    print_line(format_text("%s=%s%s", setting.name,
                           value.empty() ? setting.fallback : value.c_str(),
                           value.empty() ? " (default)" : ""));
  }
}

uint32_t neighbours_in(const Job& job) {
  static_assert(kMaxRanksPerHost <= pshm::MemberSet::kMostMembers);
  return job.layout().neighborhoods.mates().size();
}

// Before any neighbour sends to this rank or builds a tree with it.
void settle(const pshm::Mailboxes& mailboxes, const Locality& here) {
  mailboxes.door(mailboxes.me()).locality = {here.package, here.node, here.cache};
  pshm::prefer_node(
      pshm::whole_pages(std::as_writable_bytes(std::span(&mailboxes.box(mailboxes.me()), 1))),
      here.node);
}

}  // namespace

constinit ContextStorage context_storage;

Context::Context(std::unique_ptr<Job> joined)
    : job_(std::move(joined)),
      mailboxes_(
          job_->region().map_named(kMailboxExtent, pshm::Mailboxes::bytes(neighbours_in(*job_)))),
      lifetime(job, {.observe = [this] { return observe(); },
                     .leaving = [this] { stop_polling(); },
                     .finished =
                         [this] {
                           if (transports.network()) transports.network()->close();
                         }}),
      engine({mailboxes_.data(),
              neighbours_in(job),
              job.layout().neighborhoods.my_index(),
              {.slots = job.settings().queue_depth}},
             reader_) {
  settle(engine.inbox().mailboxes(), current_locality());
  // Registering with the kernel is quick only while the process has one thread.
  pshm::Doorbell::enrol();
  stage_ = Stage::kJoined;
  lifetime.watch();
}

void Context::join(Fences& programs) {
  std::unique_ptr<Job> joined = Job::join(programs);
  guarded(nullptr, [&] { std::construct_at(&context(), std::move(joined)); });
}

void Context::start(const StartOptions& options) {
  if (stage_ > Stage::kJoined)
    fail(options.call, "this process has already joined its job, and can do so only once");
  guarded(options.call, [&] {
    if (stage_ == Stage::kNone) std::construct_at(&context(), Job::join(options.ranks));
    stage_ = Stage::kStarting;
    context().connect(options);
    stage_ = Stage::kStarted;
    context().pollers.start(options.defer_pollers ? 0 : context().polling_threads);
  });
}

void Context::connect(const StartOptions& options) {
  if (job.settings().verbose && job.rank() == 0) print_settings();
  polling_threads = options.threaded ? job.settings().polling_threads : 0;
  this_thread.joined_the_job = true;
  welcome_threads(engine.inbox().mailboxes());
  enter(options.call);

  std::string environment = pack_environment();
  Introductions known = introduce(job, 1 + polling_threads, options.max_segment, environment);
  engine.set_crowding(known.threads, 1 + polling_threads, known.cpus);
  directory.open();
  teams.create_world();
  std::vector<pshm::Descriptor> low_descriptors;  // until the first connections are made
  if (job.networked()) {
    low_descriptors = occupy_low_descriptors();
    transports.connect(job, known.local_cpus, engine, *this);
    lifetime.start_heartbeat();
    revise_budget(job, known);
  }
  segments.budget = known.budget;
  smallest_segment_offer = known.smallest_offer;
  if (job.networked()) make_first_contact(options.call);
  if (!known.common.environments_differ) return;
  environment.resize(known.common.environment_size);
  teams.world().broadcast(environment.data(), environment.size(),
                          {coll::Purpose::kStartUp, options.call, Scope::kAllButRequests});
  adopt_environment(environment);
}

// Also finds the smallest offer among the hosts. Silence means that a peer cannot be reached only
// if it lasts once every rank has had its time to speak: until then, one may be stopped.
void Context::make_first_contact(const char* call) {
  const Reason reason = {call, kNoRank, Scope::kAllButRequests};
  coll::Group& all = teams.world().group();
  const Handle meeting = collectives.start(
      all, coll::reduction({&smallest_segment_offer, 1}, NABE_MIN, coll::Purpose::kStartUp, call),
      call, reason.scope);
  // Each of a crowded host's ranks takes its turn to connect.
  const auto limit = kFirstContactTime + job.layout().hosts.mates().size() * 100ms;
  Stopwatch speaking;
  Stopwatch listening;
  engine.wait_until(reason, [&] {
    if (test(meeting, call)) return true;
    if (speaking.elapsed() > limit / 2) job.record().greeted = true;
    if (!job.host_state().all_greeted()) listening = Stopwatch();
    if (listening.elapsed() < limit / 2) return false;
    const std::optional<StalledCollective> stalled = collectives.stalled();
    if (stalled && !all.is_here(stalled->awaited)) {
      fail(call, "no answer in %" PRId64 " s from %s", limit / 1s,
           transports.network()->plugin().describe(stalled->awaited).c_str());
    }
    return false;
  });
  job.record().greeted = true;
}

Activity Context::observe() {
  Activity activity = observer_.observe(collectives.stalled());
  activity.queued =
      engine.inbox().depth() + (transports.network() ? transports.network()->queued() : 0);
  engine.tick();
  return activity;
}

// Static destructors must not run under a handler. But gasnet_exit may be called from a signal
// handler, or with a lock that the handler needs.
void Context::stop_polling() {
  const Clock::duration grace = job.settings().exit_grace;
  pollers.stop(job.host_state().outcome() ? grace : kLeavingGraces * grace);
}

void Context::quiesce(const Caller& caller) {
  const char* call = caller.call;
  enter(call);
  engine.wait_until({call}, [&] { return test_implicit(kAllParts, call); });
  // Nothing is in flight once two counts in a row find as many messages handled as sent.
  using Totals = std::array<uint64_t, 2>;
  for (Totals last = {0, 1};; engine.poll_for_program()) {
    Totals totals = {};
    for_each_thread([&](const ThreadState& thread) {
      totals[0] += thread.messages_sent;
      totals[1] += thread.messages_handled;
    });
    teams.world().reduce(totals, NABE_ADD, caller);
    if (totals[0] == totals[1] && totals == last) break;
    last = totals;
  }
}

void Context::finalize(const char* call) {
  quiesce({coll::Purpose::kFinalize, call});
  stop_polling();
  turn_threads_away();
  stage_ = Stage::kFinalized;
}

void Context::when_left(std::function<void()> undo) {
  const std::lock_guard lock(undoing_);
  undoings_.push_back(std::move(undo));
}

void Context::leave(const char* call) {
  Context& self = context();
  if (stage_ == Stage::kJoined) start({call});
  if (stage_ != Stage::kFinalized) self.finalize(call);
  self.pollers.stop(Clock::duration::max());
  self.devices.stop();
  self.lifetime.leave_and_go_on();
  self.transports.stop_threads();
  for (const auto& undo : self.undoings_) undo();
  self.teams.destroy_all(call);
  forget_threads();
  forget_environment();
  stage_ = Stage::kNone;
  std::destroy_at(&self);
}

}  // namespace nabe
