#include "core/runtime/runtime.h"

#include <algorithm>
#include <cinttypes>

#include "core/coll/letters.h"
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

std::atomic<bool> is_started = false;
unsigned pollers = 0;
uint64_t smallest_offer = UINT64_MAX;

struct Introduction {
  CpuSet cpus;
  uint32_t threads = 0;
  uint32_t queue_depth = 0;
  uint32_t small_team = 0;
  // From each host's first rank only, which spares the others some file reading.
  uint64_t memory = 0;
  uint32_t cpu_quota = 0;
  std::optional<MemoryShare> max_segment;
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
  static const auto* memory =
      new pshm::Mapping(job.region().map_named(kMailboxExtent, pshm::Mailboxes::bytes(members)));
  pshm::Doorbell::enrol();
  engine.open(
      {memory->data(), members, neighborhood.my_index(), {.slots = job.settings().queue_depth}});
}

void require_match(const char* setting, uint32_t here, uint32_t on_rank_zero) {
  if (here == on_rank_zero) return;
  throw std::runtime_error(
      format_text("%s is %u here but %u on rank 0; it must match", setting, here, on_rank_zero));
}

void introduce(Job& job, const Options& options) {
  const Partition& hosts = job.layout().hosts;
  Introduction mine;
  mine.cpus = allowed_cpus();
  mine.threads = 1 + pollers;
  if (hosts.my_index() == 0) {
    mine.memory = memory_limit().bytes;
    mine.cpu_quota = cpu_quota();
  }
  mine.queue_depth = job.settings().queue_depth;
  mine.small_team = job.settings().small_team;
  mine.max_segment = job.settings().max_segment ? job.settings().max_segment : options.max_segment;
  const auto introduction_of = job.exchange()(mine);
  const Introduction zero = introduction_of(0);
  require_match("NABE_QUEUE_DEPTH", mine.queue_depth, zero.queue_depth);
  require_match("NABE_SMALL_TEAM", mine.small_team, zero.small_team);

  const Introduction first = introduction_of(hosts.mates()[0]);
  const auto host_ranks = static_cast<uint32_t>(hosts.mates().size());
  CpuSet cpus;
  unsigned threads = 0;
  for (const Rank rank : hosts.mates()) {
    const Introduction theirs = introduction_of(rank);
    cpus |= theirs.cpus;
    threads += theirs.threads;
    const SegmentBudget budget = {first.memory, host_ranks, theirs.max_segment};
    smallest_offer = std::min(smallest_offer, budget.offer());
    if (rank == job.rank()) segments::budget() = budget;
  }
  engine.set_crowding(threads, std::min<unsigned>(cpus.count(), first.cpu_quota));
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
  static auto* observer = new Observer;
  Activity activity = observer->observe(coll::stalled_collective());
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

}  // namespace

void start(const Options& options) {
  if (Job::current())
    fail(options.call, "this process has already joined its job, and can do so only once");
  guarded(options.call, [&] {
    Job& job = Job::join(options.ranks);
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
    watch_lifetime({observe, stop_polling, close_link});
    RankTable<Peer>(kPeerExtent).fill(Directory::remote_row);
    introduce(job, options);
    static const auto* peers = new RankTable<Peer>(kPeerExtent, pshm::Mapping::kCopy);
    directory.open(job.rank(), peers->rows(), job.layout().neighborhoods.mates());
    Team::create_world();
    if (job.networked()) {
      const auto low_descriptors = occupy_low_descriptors();
      watched_link = link::the_link = new link::Link(job, clerks);
      job.connect_neighborhoods(link::the_link->network().info().ip);
      make_first_contact(options.call);
    }
    is_started = true;
    if (!options.defer_pollers) start_pollers(pollers);
  });
}

bool started() { return is_started; }

void require_started(const char* call) {
  if (!is_started) fail(call, "called before gex_Client_Init");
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
}

}  // namespace nabe::runtime
