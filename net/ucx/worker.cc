#include "net/ucx/worker.h"

#include <unistd.h>

#include <climits>
#include <cstdio>

#include "net/cards/gpudirect.h"
#include "net/host/descriptors.h"
#include "net/ucx/device_access.h"
#include "net/ucx/errors.h"
#include "net/ucx/sockets.h"

namespace nabe::net::ucx {
namespace {

// Few system calls for each byte, yet a piece stays in the cache between its receipt and its copy.
constexpr size_t kTcpPiece = size_t{128} << 10;
// Below the size at which UCX would register a buffer rather than copy it.
constexpr size_t kCardPiece = size_t{64} << 10;
// Each is a port that the kernel offered, and that another process then took first.
constexpr unsigned kMostLostPorts = 8;

struct PortRange {
  unsigned first, last;
};

PortRange port_range(const nabe_net_options& options) {
  PortRange range{options.first_port, options.last_port};
  const char* users = std::getenv("UCX_TCP_PORT_RANGE");
  if (range.last == 0 && users) {
    const int numbers = std::sscanf(users, "%5u-%5u", &range.first, &range.last);
    if (numbers == 1) range.last = range.first;
    if (numbers < 1 || range.first > range.last || range.last > UINT16_MAX) {
      throw std::runtime_error(std::string("UCX_TCP_PORT_RANGE=") + users + " is not FIRST-LAST");
    }
  }
  if (range.last != 0) range.first = std::max(range.first, 1U);
  return range;
}

// For tests: TCP takes a card's paths. UCX then lets any peer name any address.
bool rma_is_forced(const nabe_net_options& options) {
  const char* word = std::getenv("NABE_UCX_FORCE");
  if (!word || *word == '\0') return false;
  if (word != std::string_view("rma")) {
    throw std::runtime_error(std::string("NABE_UCX_FORCE: '") + word + "' is not rma");
  }
  if (!options.loopback_only) {
    throw std::runtime_error("NABE_UCX_FORCE is only for a job on one host");
  }
  return true;
}

}  // namespace

Worker::Worker(const nabe_net_options& options, SavedProcessState& state)
    : device_(choose_device(options, state)), forced_rma_(rma_is_forced(options)) {
  state.set("UCX_NET_DEVICES", device_.name.c_str());
  for (const char* others : {"UCX_SHM_DEVICES", "UCX_SELF_DEVICES"}) state.set(others, "");
  choose_accelerators(state);
  // By default its buffers would be System V or named shared memory.
  state.suggest("UCX_ALLOC_PRIO", "thp,mmap,heap");
  // With it, UCX 1.13 aborts if a peer is gone at first contact. The kernel keeps TCP connections
  // alive, and Transfers probes a card's.
  state.suggest("UCX_KEEPALIVE_INTERVAL", "inf");
  if (on_card()) {
    start_on_card(options, state);
  } else {
    start_on_tcp(options, state);
  }
  if (no_devices_.empty()) check_for_cuda();
}

void Worker::choose_accelerators(SavedProcessState& state) {
  unsigned major = 0, minor = 0, release = 0;
  ucp_get_version(&major, &minor, &release);
  no_devices_ = objection_to_devices(
      {has_rma(), gpudirect_wanted, major, minor, std::getenv("UCX_PROTO_ENABLE")});
  if (no_devices_.empty()) {
    state.suggest("UCX_PROTO_ENABLE", "y");  // whatever ucx.conf says
  } else {
    state.set("UCX_ACC_DEVICES", "");
  }
}

// Only with cuda_copy does UCX know CUDA memory, and have a dma-buf of it for the card.
std::string Worker::transports(const std::string& network) const {
  return no_devices_.empty() ? network + ",cuda_copy" : network;
}

void Worker::check_for_cuda() {
  ucp_context_attr_t facts{};
  facts.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
  check(ucp_context_query(context(), &facts), "ucp_context_query");
  if (facts.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA)) return;
  no_devices_ = "this UCX was built without CUDA or finds no GPU, or UCX_TLS leaves out cuda_copy";
}

void Worker::start_on_card(const nabe_net_options& options, SavedProcessState& state) {
  state.suggest("UCX_TLS", transports("ib").c_str());
  // In UCX 1.13 this check reads a field that only Mellanox's cards fill in, and so drops every
  // IPv4 datagram on other RoCE cards. The mlx5 transport has a setting of its own.
  state.suggest("UCX_UD_VERBS_ETH_DGID_CHECK", "n");
  // Soft-RoCE takes the default of 7 to mean "for ever", and so never gives up on a dead peer.
  state.suggest("UCX_RC_VERBS_RETRY_COUNT", "6");
  start(options);
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  name_ = device_.name + "@" + host;
}

void Worker::start_on_tcp(const nabe_net_options& options, SavedProcessState& state) {
  state.set("UCX_TLS", transports(kTcp).c_str());
  state.set("UCX_TCP_AF_PRIO", family_of(device_.ip) == AF_INET ? "inet" : "inet6");
  state.suggest("UCX_TCP_CONN_NB", "y");
  state.suggest("UCX_ADAPTIVE_PROGRESS", "n");
  // Together these make any packet or piece one sendmsg() from where it lies.
  state.suggest("UCX_ZCOPY_THRESH", "inf");
  state.suggest("UCX_RNDV_THRESH", "inf");
  if (!std::getenv("UCX_TCP_TX_SEG_SIZE") && !std::getenv("UCX_TCP_RX_SEG_SIZE")) {
    const std::string with_headers = std::to_string(kTcpPiece + 256);
    state.set("UCX_TCP_TX_SEG_SIZE", with_headers.c_str());
    state.set("UCX_TCP_RX_SEG_SIZE", with_headers.c_str());
  }

  // Given a range that is full, UCX would try for ever. So it is given one port at a time.
  const auto [first, last] = port_range(options);
  const unsigned tries = last == 0 ? kMostLostPorts : last - first + 1;
  for (unsigned tried = 0; tried < tries; ++tried) {
    const uint16_t port = free_port(device_.ip, last == 0 ? 0 : first + (getpid() + tried) % tries);
    if (port == 0) continue;
    state.set("UCX_TCP_PORT_RANGE", std::to_string(port).c_str());
    try {
      start(options);
    } catch (const std::runtime_error&) {
      if (free_port(device_.ip, port) == 0) continue;
      throw;
    }
    name_ = socket_name(device_.ip, port);
    adopt_connections(name_, {});  // Accepted sockets inherit the listener's congestion control.
    return;
  }
  throw std::runtime_error(
      "no port " +
      (last == 0 ? "" : "from " + std::to_string(first) + " to " + std::to_string(last) + " ") +
      "is free at " + device_.ip);
}

void Worker::start(const nabe_net_options& options) {
  ucp_params_t wanted{};
  wanted.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
  // Over TCP, UCX would imitate RMA by letting any peer name any address.
  wanted.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | (has_rma() ? UCP_FEATURE_RMA : 0);
  wanted.estimated_num_eps = options.peers;
  wanted.estimated_num_ppn = std::max(options.host_ranks, 1U);
  ucp_context_h context = nullptr;
  check(ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, nullptr, &context), "ucp_init");
  context_.reset(context);

  ucp_worker_params_t parameters{};
  parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  check(ucp_worker_create(context, &parameters, &worker), "ucp_worker_create");
  worker_.reset(worker);
}

std::vector<std::byte> Worker::address() const {
  ucp_worker_attr_t facts{};
  facts.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
  facts.address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY;  // A peer has no use for cuda_copy.
  check(ucp_worker_query(get(), &facts), "ucp_worker_query");
  const auto* bytes = reinterpret_cast<const std::byte*>(facts.address);
  std::vector<std::byte> copy(bytes, bytes + facts.address_length);
  ucp_worker_release_address(get(), facts.address);
  return copy;
}

int Worker::wait_fd() const {
  int descriptor = -1;
  return ucp_worker_get_efd(get(), &descriptor) == UCS_OK ? descriptor : -1;
}

size_t Worker::piece_size() const { return on_card() ? kCardPiece : kTcpPiece; }

bool Worker::progress() {
  if (ucp_worker_progress(get()) != 0) {
    stir();
    return true;
  }
  if (rest_ == Rest::kStirred) rest_ = on_card() ? Rest::kIdle : Rest::kIdleSinceArmed;
  if (rest_ == Rest::kArmed) rest_ = Rest::kIdleSinceArmed;
  return false;
}

bool Worker::may_sleep() {
  if (rest_ == Rest::kStirred) return false;
  if (ucp_worker_arm(get()) != UCS_OK) {
    stir();
  } else if (rest_ == Rest::kIdle) {
    rest_ = Rest::kArmed;
  }
  return rest_ == Rest::kIdleSinceArmed;
}

}  // namespace nabe::net::ucx
