#include "net/fabric/card_probe.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>

#include <cstdlib>
#include <cstring>
#include <optional>

#include "net/fabric/offers.h"

namespace nabe::net::fabric {
namespace {

// A request costs milliseconds and a few descriptors, so only a long stall gets one.
constexpr std::chrono::seconds kBetweenRequests{2};
constexpr std::chrono::milliseconds kBetweenLooks{100};
constexpr unsigned kMostRequests = 8;

// InfiniBand's reason for a refusal when nothing listens: "invalid service ID".
constexpr int kNobodyListens = 8;

void* copy_on_heap(const IpAddress& address) {
  void* copy = std::malloc(address.size());
  if (!copy) throw std::bad_alloc();
  return std::memcpy(copy, address.data(), address.size());
}

Handle<fi_info> connection_between(const fi_info& own, const IpAddress& peer) {
  IpAddress source = source_of(own);
  source.set_port(0);
  const Handle<fi_info> hints = copy_of(nullptr);
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_MSG;
  hints->tx_attr->size = hints->rx_attr->size = 1;
  hints->fabric_attr->prov_name = strdup("verbs");
  hints->domain_attr->name = strdup(own.domain_attr->name);
  hints->domain_attr->mr_mode = own.domain_attr->mr_mode;
  hints->addr_format = own.addr_format;
  hints->src_addr = copy_on_heap(source);
  hints->dest_addr = copy_on_heap(peer);
  hints->src_addrlen = hints->dest_addrlen = peer.size();
  return opened<fi_info>("fi_getinfo", [&](auto out) {
    return fi_getinfo(own.fabric_attr->api_version, nullptr, nullptr, 0, hints.get(), out);
  });
}

}  // namespace

struct CardProbe::Request {
  Request(const fi_info& own, const IpAddress& peer) : info(connection_between(own, peer)) {
    fi_eq_attr plain_events{};
    fi_cq_attr few_completions{};
    few_completions.size = 4;
    fabric = opened<fid_fabric>(
        "fi_fabric", [&](auto out) { return fi_fabric(info->fabric_attr, out, nullptr); });
    events = opened<fid_eq>(
        "fi_eq_open", [&](auto out) { return fi_eq_open(fabric.get(), &plain_events, out, {}); });
    domain = opened<fid_domain>(
        "fi_domain", [&](auto out) { return fi_domain(fabric.get(), info.get(), out, nullptr); });
    completions = opened<fid_cq>("fi_cq_open", [&](auto out) {
      return fi_cq_open(domain.get(), &few_completions, out, nullptr);
    });
    endpoint = opened<fid_ep>("fi_endpoint", [&](auto out) {
      return fi_endpoint(domain.get(), info.get(), out, nullptr);
    });
    check(fi_ep_bind(endpoint.get(), &events->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint.get(), &completions->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_enable(endpoint.get()), "fi_enable");
    // Zeroes are no version of rxm's greeting.
    const char greeting[32] = {};
    check(fi_connect(endpoint.get(), info->dest_addr, greeting, sizeof greeting), "fi_connect");
  }

  // Empty until there is one; zero if the peer's program gave it.
  std::optional<int> answer() const {
    uint32_t kind = 0;
    alignas(fi_eq_cm_entry) char event[512];
    const ssize_t result = fi_eq_read(events.get(), &kind, event, sizeof event, 0);
    if (result == -FI_EAGAIN) return std::nullopt;
    fi_eq_err_entry entry{};
    if (result != -FI_EAVAIL || fi_eq_readerr(events.get(), &entry, 0) < 0) return 0;
    if (entry.err != FI_ECONNREFUSED) return entry.err;
    // iWARP has no reasons, but there only a program's refusal carries data.
    const int why = std::abs(entry.prov_errno);
    return why == kNobodyListens || (why == ECONNREFUSED && entry.err_data_size == 0) ? entry.err
                                                                                      : 0;
  }

  Handle<fi_info> info;
  Handle<fid_fabric> fabric;
  Handle<fid_eq> events;
  Handle<fid_domain> domain;
  Handle<fid_cq> completions;
  Handle<fid_ep> endpoint;
};

CardProbe::CardProbe(const fi_info& own, const IpAddress& peer, bool reached, unsigned& requests)
    : own_(own),
      peer_(peer),
      reached_(reached),
      requests_(requests),
      next_look_(Clock::now() + kBetweenRequests) {}

CardProbe::~CardProbe() { hang_up(); }

int CardProbe::verdict() {
  const Clock::time_point now = Clock::now();
  if (verdict_ != 0 || now < next_look_) return verdict_;
  next_look_ = now + kBetweenLooks;
  std::optional<int> answer;
  try {
    if (request_) {
      answer = request_->answer();
    } else if (requests_ < kMostRequests) {
      request_ = std::make_unique<Request>(own_, peer_);
      ++requests_;
    }
  } catch (const CallFailed& failure) {
    answer = failure.code;
  }
  if (!answer) return 0;
  hang_up();
  next_look_ = now + kBetweenRequests;
  const bool conclusive = answer == ECONNREFUSED || answer == EHOSTUNREACH ||
                          answer == ENETUNREACH || (answer == ETIMEDOUT && !reached_);
  verdict_ = conclusive ? *answer : 0;
  return verdict_;
}

void CardProbe::hang_up() {
  if (request_) --requests_;
  request_.reset();
}

}  // namespace nabe::net::fabric
