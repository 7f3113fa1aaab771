// AMUDP's job services, over the core's start-up, collectives and exit.
#include <amudp_spmd.h>
#include <strings.h>

#include <csignal>
#include <random>

#include "core/api/am2/front.h"
#include "core/base/fail.h"

void (*AMUDP_SPMDkillmyprocess)(int) = nabe::Lifetime::exit_job;

using namespace nabe;
using namespace nabe::am2;

namespace {

constexpr const char* kStartup = "AMX_SPMDStartup";

uint16_t job_endpoint = 0;  // its id, since the program may free it
std::atomic<amudp_exitcallback_t> exit_callback = nullptr;

// What the front of the command line says.
struct Order {
  uint64_t ranks;
  bool local;
  int words = 0;
};

// Nothing, if a word that is needed is missing.
std::optional<Order> read_order(char** argv, int ranks, amudp_spawnfn_t spawn) {
  Order order = {static_cast<uint64_t>(ranks), spawn == AMUDP_SPMDLocalSpawn};
  const auto next = [&] { return argv[0] && argv[order.words + 1] ? argv[++order.words] : ""; };
  if (ranks == 0) {
    const std::optional<uint64_t> count = parse_count(next());
    if (!count) return std::nullopt;
    order.ranks = *count;
  }
  if (!spawn) {
    // AMUDP's other letters are for ssh and for a site's own command.
    const char* letter = next();
    order.local = strcasecmp(letter, "L") == 0;
    if (!order.local && strcasecmp(letter, "S") != 0 && strcasecmp(letter, "C") != 0) {
      return std::nullopt;
    }
  }
  return order;
}

// Returns only in the job's ranks.
int join(const std::optional<Order>& order, const char* program) {
  if (order && order->local && (order->ranks == 0 || order->ranks > kMaxRanksPerHost)) {
    fail(kStartup, "the process count is %zu; it must be from 1 to %u", order->ranks,
         kMaxRanksPerHost);
  }
  if (const int error = initialize(kStartup, order ? (order->local ? order->ranks : 1) : 0)) {
    return error;
  }
  const bool launched = context().job.launcher() || context().job.host_state().facts().supervised;
  if (!order && !launched && !getenv("GASNET_PSHM_NODES")) {
    fail(kStartup, "the arguments must start with a process count and the letter L, as in: %s 4 L",
         program);
  }
  if (order && order->ranks != context().job.size()) {
    fail(kStartup,
         launched
             ? "the process count is %zu, but the launcher started %u"
             : "%zu processes were asked for, but %u started: Nabe itself spawns only with the "
               "letter L; for other hosts use `nabe run --hosts`, mpirun or srun",
         order->ranks, context().job.size());
  }
  return AM_OK;
}

bool serve_job(const char* call) {
  if (job_endpoint == 0) return !refuse(AM_ERR_NOT_INIT, call, "called before AMX_SPMDStartup");
  enter(call);
  const am2::Endpoint* own = context().am2.find(job_endpoint);
  context().am2.serve(own ? own->bundle : nullptr);
  return true;
}

void run_exit_callback(int status) {
  if (const amudp_exitcallback_t callback = exit_callback.exchange(nullptr)) callback(status);
}

// The core tells a rank by SIGQUIT that another has ended the job.
void on_quit(int signal) {
  const std::optional<JobOutcome> outcome = Context::stage() != Context::Stage::kNone
                                                ? context().job.host_state().outcome()
                                                : std::nullopt;
  run_exit_callback(outcome ? outcome->status : 128 + signal);
  if (outcome) return;
  std::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace

int AMUDP_SPMDLocalSpawn(int /*ranks*/, int /*argc*/, char** /*argv*/, char** /*environment*/) {
  fail(__func__, "give this function to AMUDP_SPMDStartup, instead of calling it");
}

int AMUDP_SPMDIsWorker(char** argv) {
  return job_endpoint != 0 || !argv || !read_order(argv, 0, nullptr);
}

int AMUDP_SPMDStartup(int* argc, char*** argv, int ranks, int /*depth*/, amudp_spawnfn_t spawn,
                      uint64_t* job_id, eb_t* bundle, ep_t* ep) {
  if (!given(kStartup, argc, argv, bundle, ep) || !given(kStartup, *argv)) return AM_ERR_BAD_ARG;
  if (ranks < 0) return refuse(AM_ERR_BAD_ARG, kStartup, "the process count is %d", ranks);
  if (job_endpoint != 0) return refuse(AM_ERR_RESOURCE, kStartup, "it has already been called");
  const std::optional<Order> order = read_order(*argv, ranks, spawn);
  if (const int error = join(order, program_invocation_name)) return error;
  if (order) {
    (*argv)[order->words] = (*argv)[0];
    *argv += order->words;
    *argc -= order->words;
  }

  struct Card {
    en_t name;
    tag_t tag;
  };
  // The tags differ from each other, and from AM_NONE and AM_ALL.
  Card mine = {{}, tag_t{std::random_device()() | 1} << 32 | context().directory.me()};
  AM_AllocateBundle(AM_SEQ, bundle);
  if (const int error = AM_AllocateEndpoint(*bundle, ep, &mine.name)) return error;
  job_endpoint = (*ep)->id;
  context().when_left([] { job_endpoint = 0; });
  AM_SetTag(*ep, mine.tag);
  AM_SetNumTranslations(*ep, context().directory.size());
  const Block gathered =
      context().teams.world().gather(bytes_of(mine), {coll::Purpose::kStartUp, kStartup});
  const std::span cards = gathered.rows<const Card>(context().directory.size());
  for (Rank rank = 0; rank < cards.size(); ++rank)
    AM_Map(*ep, rank, cards[rank].name, cards[rank].tag);
  if (job_id) *job_id = cards[0].tag;
  // A quicker rank may send at once, to handlers that this one sets only after it returns.
  context().teams.world().barrier({coll::Purpose::kStartUp, kStartup, Scope::kAllButRequests});
  return AM_OK;
}

int AMUDP_SPMDNumProcs() {
  return job_endpoint != 0 ? static_cast<int>(context().directory.size()) : -1;
}
int AMUDP_SPMDMyProc() {
  return job_endpoint != 0 ? static_cast<int>(context().directory.me()) : -1;
}
const char* AMUDP_SPMDgetenvMaster(const char* name) { return name ? getenv(name) : nullptr; }

int AMUDP_SPMDBarrier() {
  constexpr const char* kCall = "AMX_SPMDBarrier";
  if (!serve_job(kCall)) return AM_ERR_NOT_INIT;
  context().teams.world().barrier({coll::Purpose::kProgram, kCall});
  return AM_OK;
}

int AMUDP_SPMDAllGather(const void* mine, void* all, size_t bytes) {
  constexpr const char* kCall = "AMX_SPMDAllGather";
  if (!given(kCall, mine, all)) return AM_ERR_BAD_ARG;
  if (!serve_job(kCall)) return AM_ERR_NOT_INIT;
  context().teams.world().all_gather(mine, all, bytes, {coll::Purpose::kProgram, kCall});
  return AM_OK;
}

int AMUDP_SPMDSetExitCallback(amudp_exitcallback_t callback) {
  exit_callback = callback;
  struct sigaction before = {};
  sigaction(SIGQUIT, nullptr, &before);
  if (callback && (before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN)) {
    std::signal(SIGQUIT, on_quit);
  }
  return AM_OK;
}

int AMUDP_SPMDExit(int status) {
  if (Context::stage() != Context::Stage::kNone)
    context().job.host_state().decide({status, false}, context().job.rank());
  run_exit_callback(status);
  flush_output();
  AMUDP_SPMDkillmyprocess(status);
  Lifetime::exit_job(status);
}
