#include "net/fabric/tuning.h"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "net/host/locked_memory.h"

namespace nabe::net::fabric {
namespace {

constexpr size_t kKiB = 1024;

// rxm pins its buffers in pools of this many, one pool for each direction at the least.
constexpr size_t kBuffersInPool = 1024;
// rxm's header and bookkeeping beside each buffer, rounded up.
constexpr size_t kBufferOverhead = 512;
// Few ranks of a large job talk to more peers than this, so no memory is kept for more.
constexpr size_t kConnectionsReserved = 1024;

// rxm over verbs. Its completion queue has receives + universe * transmits entries, which rxm does
// not hold to the card's limit; soft-RoCE's, at 32,767, is the lowest.
struct RxmSizes {
  size_t buffer;
  size_t receives;   // half a pool at most, so that late receives do not start another
  size_t transmits;  // for each connection
  size_t universe;

  size_t pool() const { return kBuffersInPool * (buffer + kBufferOverhead); }
  // What a card pins for one connection's send queue, at 1 KiB an entry.
  size_t connection() const { return transmits * kKiB; }
};
constexpr RxmSizes kFullSizes{
    .buffer = 16 * kKiB, .receives = 512, .transmits = 96, .universe = 256};
// With the plugin's own buffers these fit in 8 MiB, which is a common default.
constexpr RxmSizes kSmallSizes{.buffer = kKiB, .receives = 256, .transmits = 32, .universe = 64};
constexpr const char* kSmall = ";small";
constexpr size_t kSmallBufferCount = 16;
// The full sizes need about 180 MiB with every reserved connection.
constexpr size_t kLimitForFullSizes = 256 * kKiB * kKiB;

// `pattern` is matched under /sys/class.
bool has_devices(const std::string& pattern) {
  glob_t matches{};
  const bool found = glob(("/sys/class/" + pattern).c_str(), GLOB_NOSORT, nullptr, &matches) == 0;
  globfree(&matches);
  return found;
}

size_t users_or(const char* variable, size_t otherwise) {
  const char* value = std::getenv(variable);
  const size_t number = value ? std::strtoull(value, nullptr, 0) : 0;
  return number ? number : otherwise;
}

struct Choices {
  Choices() {
    const RxmSizes& ours = little_memory ? kSmallSizes : kFullSizes;
    rxm = {users_or("FI_OFI_RXM_BUFFER_SIZE", ours.buffer),
           users_or("FI_OFI_RXM_MSG_RX_SIZE", ours.receives),
           users_or("FI_OFI_RXM_MSG_TX_SIZE", ours.transmits),
           users_or("FI_UNIVERSE_SIZE", ours.universe)};
  }

  bool verbs_cards = has_devices("infiniband/*");
  bool little_memory = verbs_cards && locked_memory_limit() < kLimitForFullSizes;
  // cxi and opx use libfabric's registration cache for their own transfers.
  bool needs_cache = has_devices("cxi/*") || has_devices("infiniband/hfi1*");
  RxmSizes rxm{};
};

const Choices& choices() {
  static const Choices made;
  return made;
}

}  // namespace

void tune(SavedProcessState& state) {
  const Choices& chosen = choices();
  for (const std::string prefix : {"FI_NET_", "FI_TCP_"}) {
    state.set((prefix + "IFACE").c_str(), nullptr);  // The caller gives the address.
    state.suggest((prefix + "TX_SIZE").c_str(), "1024");
  }
  // Microseconds between rxm's looks at new connections; its default is 10 ms.
  state.suggest("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
  // Each would listen on a TCP port of its own choosing.
  for (const char* server :
       {"FI_PSM2_NAME_SERVER", "FI_PSM3_NAME_SERVER", "FI_VERBS_DGRAM_USE_NAME_SERVER"}) {
    state.suggest(server, "0");
  }
  // In its default mode, cxi stops all traffic once the card's list of early packets is full.
  state.suggest("FI_CXI_RX_MATCH_MODE", "hybrid");
  // A cached key would go on working after its window is withdrawn.
  state.suggest("FI_CXI_PROV_KEY_CACHE", "0");

  if (chosen.needs_cache) {
    // A segment can be larger than the default size, and would leave room for nothing else.
    state.suggest("FI_MR_CACHE_MAX_SIZE", "-1");
  } else if (chosen.verbs_cards) {
    // The cache registers everything as writable, so it refuses read-only memory; it keeps closed
    // regions pinned and open to peers; and it patches the C library to watch the program's heap.
    state.suggest("FI_MR_CACHE_MAX_COUNT", "0");
  }
  if (!chosen.verbs_cards) return;
  const auto suggest = [&](const char* name, size_t value) {
    state.suggest(name, std::to_string(value).c_str());
  };
  suggest("FI_OFI_RXM_BUFFER_SIZE", chosen.rxm.buffer);
  suggest("FI_OFI_RXM_MSG_RX_SIZE", chosen.rxm.receives);
  suggest("FI_OFI_RXM_MSG_TX_SIZE", chosen.rxm.transmits);
  suggest("FI_UNIVERSE_SIZE", chosen.rxm.universe);
}

std::string public_name(const std::string& provider) {
  const bool small = choices().little_memory && choices().rxm.buffer == kSmallSizes.buffer;
  return small && Traits::of(provider).rxm ? provider + kSmall : provider;
}

std::pair<std::string, std::string> other_size_of(const std::string& name) {
  const std::string threshold = std::to_string(kLimitForFullSizes / kKiB) + " KiB";
  if (!name.ends_with(kSmall)) {
    return {name + kSmall,
            "it is for hosts whose limit on locked memory (ulimit -l) is below " + threshold};
  }
  return {name.substr(0, name.rfind(';')),
          "it needs a limit on locked memory (ulimit -l) of at least " + threshold};
}

Budget Budget::of(const Traits& traits, const nabe_net_options& options, bool shared_receives) {
  Budget budget;
  if (!traits.verbs) return budget;
  const RxmSizes& rxm = choices().rxm;
  if (choices().little_memory) budget.receives = budget.transmit_buffers = kSmallBufferCount;
  budget.may_inject = options.peers <= rxm.universe;
  if (!shared_receives && options.peers > rxm.universe) {
    throw std::runtime_error("without a shared receive queue it serves " +
                             std::to_string(rxm.universe) + " peers, and the job has " +
                             std::to_string(options.peers) + "; set FI_UNIVERSE_SIZE");
  }

  // The pool for transmits is pinned by the first that needs it. That for receives is pinned on
  // opening if it is shared, and otherwise grows with each connection.
  const size_t connections = std::min<size_t>(options.peers, kConnectionsReserved);
  const size_t receive_pools = (connections * rxm.receives + kBuffersInPool - 1) / kBuffersInPool;
  budget.reserve =
      rxm.pool() * (1 + (shared_receives ? 0 : receive_pools)) + connections * rxm.connection();
  const size_t own = (budget.receives + budget.transmit_buffers) * options.packet_size;
  require_lockable(own + (shared_receives ? rxm.pool() : 0) + budget.reserve, 0, "the card");
  return budget;
}

}  // namespace nabe::net::fabric
