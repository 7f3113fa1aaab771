
#include "core/api/gex/front.h"
#include "core/base/environment.h"

// Weak, since some clients define them instead of assigning to them.
[[gnu::weak]] const char* gasnet_max_segsize_str = nullptr;
[[gnu::weak]] uint64_t gasnet_max_segsize = 0;

using namespace nabe;
using namespace nabe::gex;

namespace {

static_assert(GASNET_MAXEPS == kMaxEndpoints && GEX_RANK_INVALID == kNoRank);

std::atomic<bool> verbose_errors = true;

struct Error {
  int code;
  const char* name;
  const char* description;
};

Error error_for(int code) {
  static constexpr auto kErrors = std::to_array<Error>({
      {GASNET_OK, "GASNET_OK", "no error"},
      {GASNET_ERR_NOT_INIT, "GASNET_ERR_NOT_INIT", "the job has not been joined"},
      {GASNET_ERR_RESOURCE, "GASNET_ERR_RESOURCE", "a resource has run out"},
      {GASNET_ERR_BAD_ARG, "GASNET_ERR_BAD_ARG", "an argument is invalid"},
      {GASNET_ERR_NOT_READY, "GASNET_ERR_NOT_READY", "the operation has not completed"},
      {GASNET_ERR_BARRIER_MISMATCH, "GASNET_ERR_BARRIER_MISMATCH", "the barrier's names differ"},
  });
  const auto* found = std::ranges::find(kErrors, code, &Error::code);
  return found != kErrors.end() ? *found : Error{code, "*unknown*", "no such error code"};
}

nabe_client& client_of(gex_Client_t handle, const char* call) {
  return object<nabe_client>(handle, "client", call);
}

void describe(const Partition& partition, gex_RankInfo_t** ranks, gex_Rank_t* count,
              gex_Rank_t* my_index) {
  static_assert(sizeof(gex_RankInfo_t) == sizeof(Rank));
  give(ranks, reinterpret_cast<gex_RankInfo_t*>(partition.mates().data()));
  give(count, partition.mates().size());
  give(my_index, partition.my_index());
}

std::optional<MemoryShare> clients_segment_limit(const char* call) {
  if (gasnet_max_segsize_str) {
    const std::optional<MemoryShare> share = parse_memory_share(gasnet_max_segsize_str);
    if (!share)
      fail(call, "gasnet_max_segsize_str is \"%s\", which is no size", gasnet_max_segsize_str);
    return share;
  }
  return gasnet_max_segsize != 0 ? std::optional(MemoryShare{gasnet_max_segsize}) : std::nullopt;
}

}  // namespace

int gex::refuse(int code, const char* call, const std::string& reason) {
  if (verbose_errors && !reason.empty()) warn(call, reason);
  return code;
}

void gex::start_client(const char* name, gex_Flags_t flags, bool threaded, const char* call,
                       uint32_t ranks) {
  client = {strdup(name), {nullptr, flags}, threaded};
  Context::start(
      {call, threaded, (flags & GEX_FLAG_DEFER_THREADS) != 0, ranks, clients_segment_limit(call)});
  context().engine.policy().set_polite(polite);
  context().when_left([] {
    free(std::exchange(client, {}).name);
    polite = false;
  });
}

int nabe_client_init(gex_Client_t* client_out, gex_EP_t* ep, gex_TM_t* tm, const char* name,
                     gex_Flags_t flags, int threaded, const char* /*idents*/) {
  constexpr const char* kCall = "gex_Client_Init";
  if (!name) return refuse(GASNET_ERR_BAD_ARG, kCall, "the client's name is null");
  if (Context::stage() > Context::Stage::kJoined)
    return refuse(GASNET_ERR_NOT_INIT, kCall, "this process already has its one client");
  start_client(name, flags, threaded != 0, kCall);
  give(client_out, &client);
  give(ep, to_ep(context().segments.first_endpoint()));
  give(tm, &context().teams.world());
  return GASNET_OK;
}

void gasnet_exit(int status) { Lifetime::exit_job(status); }

const char* gex_Client_QueryName(gex_Client_t handle) { return client_of(handle, __func__).name; }
gex_Flags_t gex_Client_QueryFlags(gex_Client_t handle) {
  return client_of(handle, __func__).notes.flags;
}
void gex_Client_SetCData(gex_Client_t handle, const void* data) {
  client_of(handle, __func__).notes.data = data;
}
void* gex_Client_QueryCData(gex_Client_t handle) {
  return const_cast<void*>(client_of(handle, __func__).notes.data);
}

// Programs put these in messages, also before start-up.
gex_Rank_t gex_System_QueryJobRank() { return nabe_world ? nabe_world->_rank : GEX_RANK_INVALID; }
gex_Rank_t gex_System_QueryJobSize() { return nabe_world ? nabe_world->_size : 0; }

uint64_t gex_System_QueryMaxThreads() { return client.threaded || !client.name ? INT32_MAX : 1; }
int gex_System_GetVerboseErrors() { return verbose_errors; }
void gex_System_SetVerboseErrors(int enable) { verbose_errors = enable != 0; }
const char* gasnet_ErrorName(int code) { return error_for(code).name; }
const char* gasnet_ErrorDesc(int code) { return error_for(code).description; }
char* gasnet_getenv(const char* name) { return job_variable(name); }

void gex_System_QueryNbrhdInfo(gex_RankInfo_t** ranks, gex_Rank_t* count, gex_Rank_t* my_index) {
  describe(started(__func__).job.layout().neighborhoods, ranks, count, my_index);
}

void gex_System_QueryHostInfo(gex_RankInfo_t** ranks, gex_Rank_t* count, gex_Rank_t* my_index) {
  describe(started(__func__).job.layout().hosts, ranks, count, my_index);
}

void gex_System_QueryMyPosition(gex_Rank_t* neighborhoods, gex_Rank_t* my_neighborhood,
                                gex_Rank_t* hosts, gex_Rank_t* my_host) {
  const Layout& layout = started(__func__).job.layout();
  give(neighborhoods, layout.neighborhoods.parts());
  give(my_neighborhood, layout.neighborhoods.my_part());
  give(hosts, layout.hosts.parts());
  give(my_host, layout.hosts.my_part());
}

int gasnet_getNodeInfo(gasnet_nodeinfo_t* table, int count) {
  const Layout& layout = started(__func__).job.layout();
  if (count < 0) return refuse(GASNET_ERR_BAD_ARG, __func__, "the count is negative");
  for (Rank rank = 0; rank < std::min<Rank>(count, context().directory.size()); ++rank) {
    const Peer& peer = context().directory.peer(rank);
    table[rank] = {layout.hosts.part_of(rank), layout.neighborhoods.part_of(rank), peer._shift};
  }
  return GASNET_OK;
}

int gex_System_QueryProgressThreads(gex_Client_t handle, unsigned* count,
                                    const gex_ProgressThreadInfo_t** threads, gex_Flags_t flags) {
  if (!count || !threads || flags != 0) {
    return refuse(GASNET_ERR_BAD_ARG, __func__,
                  "the pointers must not be null, and the flags must be zero");
  }
  if (!(client_of(handle, __func__).notes.flags & GEX_FLAG_DEFER_THREADS)) {
    return refuse(GASNET_ERR_RESOURCE, __func__,
                  "gex_Client_Init was not given GEX_FLAG_DEFER_THREADS");
  }
  static std::array<gex_ProgressThreadInfo_t, kMaxPollingThreads> table;
  table.fill({context().job.networked() ? "shm,network" : "shm",
              GEX_THREAD_ROLE_RCV | GEX_THREAD_ROLE_SND, Pollers::join, &context().pollers});
  *count = context().polling_threads;
  *threads = table.data();
  return GASNET_OK;
}

int gex_System_QueryHiddenAMConcurrencyLevel() {
  return has_started() && context().polling_threads != 0;
}
