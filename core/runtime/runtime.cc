#include "core/runtime/runtime.h"

#include <algorithm>
#include <cinttypes>

#include "core/am/handlers.h"
#include "core/coll/messages.h"
#include "core/config/environment.h"
#include "core/config/per_job.h"
#include "core/device/progress.h"
#include "core/device/segment_table.h"
#include "core/job/fail.h"
#include "core/job/lifetime.h"
#include "core/job/low_descriptors.h"
#include "core/job/rank_table.h"
#include "core/job/supervisor.h"
#include "core/progress/pollers.h"
#include "core/rma/service.h"
#include "core/runtime/introductions.h"
#include "core/segment/segments.h"

namespace nabe::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstContactTime = 10s;

enum class Stage { kNone, kBegun, kObservable, kStarted, kFinalized };

std::atomic<Stage> stage = Stage::kNone;
unsigned pollers = 0;
uint64_t smallest_offer = 0;

void print_settings() {
  for (const Setting& setting : setting_table()) {
    const std::string value(given_value(setting));
    print_line(format_text("%s=%s%s", setting.name,
                           value.empty() ? setting.fallback : value.c_str(),
                           value.empty() ? " (default)" : ""));
  }
}

void open_mailboxes(Job& job) {
  static_assert(kMaxRanksPerHost <= pshm::MemberSet::kMostMembers);
  const Partition& neighborhood = job.layout().neighborhoods;
  const auto members = static_cast<uint32_t>(neighborhood.mates().size());
  const pshm::Mapping& memory =
      keep_for_job(job.region().map_named(kMailboxExtent, pshm::Mailboxes::bytes(members)));
  pshm::Doorbell::enrol();
  renew_after_job(engine);
  renew_after_job(am::handlers);
  engine.open(
      {memory.data(), members, neighborhood.my_index(), {.slots = job.settings().queue_depth}});
}

// `packed` is this rank's.
void share_environment(std::string packed, const CommonGround& common, const char* call) {
  if (!common.environments_differ) return;
  packed.resize(common.environment_size);
  Team::world().broadcast(packed.data(), packed.size(),
                          {coll::Purpose::kStartUp, call, Scope::kAllButRequests});
  adopt_environment(packed);
}

// Also finds the smallest offer among the hosts. Silence means that a peer cannot be reached only
// if it lasts once every rank has had its time to speak: until then, one may be stopped.
void make_first_contact(const char* call) {
  const Reason reason = {call, kNoRank, Scope::kAllButRequests};
  const Handle meeting =
      coll::start(Team::world().group(),
                  coll::reduction({&smallest_offer, 1}, NABE_MIN, coll::Purpose::kStartUp, call),
                  call, reason.scope);
  // Each of a crowded host's ranks takes its turn to connect.
  const auto limit = kFirstContactTime + job().layout().hosts.mates().size() * 100ms;
  Stopwatch speaking;
  Stopwatch listening;
  engine.wait_until(reason, [&] {
    if (test(meeting, call)) return true;
    if (speaking.elapsed() > limit / 2) job().record().greeted = true;
    if (!job().host_state().all_greeted()) listening = Stopwatch();
    if (listening.elapsed() < limit / 2) return false;
    const std::optional<StalledCollective> stalled = coll::stalled_collective();
    if (stalled && !is_neighbour(directory.peer(stalled->awaited))) {
      fail(call, "no answer in %" PRId64 " s from %s", limit / 1s,
           link::the_link->network().describe(stalled->awaited).c_str());
    }
    return false;
  });
  job().record().greeted = true;
}

std::atomic<link::Link*> watched_link = nullptr;

Activity observe() {
  if (stage < Stage::kObservable) return {};
  Activity activity = per_job<Observer>().observe(coll::stalled_collective());
  if (const link::Link* link = watched_link) activity.queued += link->queued();
  return activity;
}

// Static destructors must not run under a handler. But gasnet_exit may be called from a signal
// handler, or with a lock that the handler needs.
void stop_polling() {
  const Clock::duration grace = job().settings().exit_grace;
  stop_pollers(job().host_state().outcome() ? grace : kLeavingGraces * grace);
}

void close_link() {
  if (link::the_link) link::the_link->close();
}

void watch_job() { watch_lifetime({observe, stop_polling, close_link}); }

}  // namespace

void join(Fences& programs) {
  Job::join(programs);
  guarded(nullptr, watch_job);
}

void start(const Options& options) {
  if (has_begun())
    fail(options.call, "this process has already joined its job, and can do so only once");
  guarded(options.call, [&] {
    Job& job = Job::current() ? *Job::current() : Job::join(options.ranks);
    stage = Stage::kBegun;
    if (job.settings().verbose && job.rank() == 0) print_settings();
    pollers = options.threaded ? job.settings().polling_threads : 0;
    // Registering with the kernel is quick only while the process has one thread.
    open_mailboxes(job);
    enter(options.call);
    link::Receiver receiver = {.serve = nullptr,
                               .answered = nullptr,
                               .message = coll::receive_letter,
                               .collectives_begun = coll::collectives_begun};
    rma::open_services(receiver);
    stage = Stage::kObservable;
    watch_job();
    RankTable<Peer>(kPeerExtent).fill(Directory::remote_row);
    const std::string environment = pack_environment();
    Introductions known = introduce(job, 1 + pollers, options.max_segment, environment);
    engine.set_crowding(known.threads, known.cpus);
    const auto& peers = keep_for_job(RankTable<Peer>(kPeerExtent, pshm::Mapping::kCopy));
    renew_after_job(directory);
    directory.open(job.rank(), peers.rows(), job.layout().neighborhoods.mates());
    Team::create_world();
    std::vector<pshm::Descriptor> low_descriptors;  // until the first connections are made
    if (job.networked()) {
      low_descriptors = occupy_low_descriptors();
      watched_link = link::the_link = new link::Link(job, known.local_cpus, receiver);
      job.start_heartbeat();
      revise_budget(job, known);
    }
    segments::budget() = known.budget;
    smallest_offer = known.smallest_offer;
    if (job.networked()) make_first_contact(options.call);
    share_environment(environment, known.common, options.call);
    stage = Stage::kStarted;
    start_pollers(options.defer_pollers ? 0 : pollers);
  });
}

bool has_begun() { return stage != Stage::kNone; }
bool started() { return stage >= Stage::kStarted; }

void require_started(const char* call) {
  if (!started()) fail(call, "called before gex_Client_Init");
}

unsigned polling_threads() { return pollers; }
uint64_t segment_offer_everywhere() { return smallest_offer; }

void quiesce(const Caller& caller) {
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
    Team::world().reduce(totals, NABE_ADD, caller);
    if (totals[0] == totals[1] && totals == last) break;
    last = totals;
  }
}

void finalize(const char* call) {
  quiesce({coll::Purpose::kFinalize, call});
  stop_polling();
  turn_threads_away();
  stage = Stage::kFinalized;
}

void leave(const char* call) {
  if (!has_begun()) start({call});
  if (stage != Stage::kFinalized) finalize(call);
  stop_pollers(Clock::duration::max());
  // Every rank unmaps its neighbours' device memory before any can free it.
  device::Progress::stop_thread();
  device::segment_table().clear();
  leave_and_go_on();
  Team::destroy_all(call);
  watched_link = nullptr;
  delete std::exchange(link::the_link, nullptr);
  undo_job_state();
  stage = Stage::kNone;
}

}  // namespace nabe::runtime
