#include "core/runtime/runtime.h"

#include <algorithm>
#include <cinttypes>

#include "core/am/handlers.h"
#include "core/coll/letters.h"
#include "core/config/environment.h"
#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "core/job/lifetime.h"
#include "core/job/low_descriptors.h"
#include "core/job/rank_table.h"
#include "core/job/supervisor.h"
#include "core/progress/pollers.h"
#include "core/rma/service.h"
#include "core/segment/segments.h"

namespace nabe::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstContactTime = 10s;

enum class Stage { kNone, kBegun, kObservable, kStarted, kFinalized };

std::atomic<Stage> stage = Stage::kNone;
unsigned pollers = 0;
uint64_t smallest_offer = 0;

// The settings that must match.
struct CommonSettings {
  Rank rank = 0;
  uint32_t queue_depth = 0;
  uint32_t small_team = 0;
  uint32_t neighborhood_size = 0;
};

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

void require_common_settings(const Job& job) {
  const Settings& own = job.settings();
  const CommonSettings zero =
      job.agree(CommonSettings{job.rank(), own.queue_depth, own.small_team, own.neighborhood_size},
                [](const auto& a, const auto& b) { return a.rank < b.rank ? a : b; });
  const auto require = [](const char* setting, uint32_t here, uint32_t on_rank_zero) {
    if (here == on_rank_zero) return;
    throw std::runtime_error(
        format_text("%s is %u here but %u on rank 0; it must match", setting, here, on_rank_zero));
  };
  require("NABE_QUEUE_DEPTH", own.queue_depth, zero.queue_depth);
  require("NABE_SMALL_TEAM", own.small_team, zero.small_team);
  if (job.launcher())
    require("GASNET_SUPERNODE_MAXSIZE", own.neighborhood_size, zero.neighborhood_size);
}

// The local ranks outside the roster are taken to have as many threads as those in it.
void measure_crowding(const Job& job, const LocalCpus& local) {
  const Exchange& exchange = job.exchange();
  // Only the first member reads the files, here and for the budget.
  const auto wishes_of = exchange(std::array{1 + pollers, exchange.me() == 0 ? cpu_quota() : 0});
  size_t threads = 0;
  for (uint32_t member = 0; member < exchange.members(); ++member) threads += wishes_of(member)[0];
  CpuSet cpus;
  for (const CpuSet& each : local.sets) cpus |= each;
  engine.set_crowding(threads * local.sets.size() / exchange.members(),
                      std::min<unsigned>(cpus.count(), wishes_of(0)[1]));
}

// Once all else has taken its share of the address space.
void set_budget(Job& job, const Options& options) {
  const Exchange& exchange = job.exchange();
  SegmentBudget mine = {
      exchange.me() == 0 ? memory_limit().bytes : 0,
      static_cast<uint32_t>(job.layout().hosts.mates().size()),
      job.settings().max_segment ? job.settings().max_segment : options.max_segment,
      mappable_share(job.layout().neighborhoods.mates().size(), job.region().size())};
  const auto budget_of = exchange(mine);
  mine.host_memory = budget_of(0).host_memory;
  smallest_offer = UINT64_MAX;
  for (uint32_t member = 0; member < exchange.members(); ++member) {
    SegmentBudget theirs = budget_of(member);
    theirs.host_memory = mine.host_memory;
    smallest_offer = std::min(smallest_offer, theirs.offer());
    mine.mappable = std::min(mine.mappable, theirs.mappable);
  }
  segments::budget() = mine;
}

void share_environment(const char* call) {
  const Caller caller = {coll::Purpose::kStartUp, call, Scope::kAllButRequests};
  std::string packed = pack_environment();
  uint64_t size = packed.size();
  Team::world().broadcast(&size, sizeof size, caller);
  packed.resize(size);
  Team::world().broadcast(packed.data(), size, caller);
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
    if (!job().roster().all_greeted()) listening = Stopwatch();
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
  stop_pollers(job().roster().verdict() ? grace : kLeavingGraces * grace);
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
    link::Clerks clerks = {.serve = nullptr,
                           .answered = nullptr,
                           .letter = coll::receive_letter,
                           .collectives_begun = coll::collectives_begun};
    rma::open_services(clerks);
    stage = Stage::kObservable;
    watch_job();
    RankTable<Peer>(kPeerExtent).fill(Directory::remote_row);
    require_common_settings(job);
    const LocalCpus local_cpus = job.take_local_cpus();
    measure_crowding(job, local_cpus);
    const auto& peers = keep_for_job(RankTable<Peer>(kPeerExtent, pshm::Mapping::kCopy));
    renew_after_job(directory);
    directory.open(job.rank(), peers.rows(), job.layout().neighborhoods.mates());
    Team::create_world();
    std::vector<pshm::Descriptor> low_descriptors;  // until the first connections are made
    if (job.networked()) {
      low_descriptors = occupy_low_descriptors();
      watched_link = link::the_link = new link::Link(job, local_cpus, clerks);
      job.start_lifeline();
    }
    set_budget(job, options);
    if (job.networked()) make_first_contact(options.call);
    share_environment(options.call);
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
  leave_and_go_on();
  Team::destroy_all(call);
  watched_link = nullptr;
  delete std::exchange(link::the_link, nullptr);
  undo_job_state();
  stage = Stage::kNone;
}

}  // namespace nabe::runtime
