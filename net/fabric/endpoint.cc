#include "net/fabric/endpoint.h"

#include <rdma/fi_cm.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>

#include "net/cards/device_ranges.h"
#include "net/fabric/device_access.h"
#include "net/fabric/operations.h"
#include "net/host/locked_memory.h"

namespace nabe::net::fabric {
namespace {

// FI_MR_BASIC, a name that newer headers warn about: virtual addresses and provider keys. It is
// the only way to ask for them that rxm passes on to the provider under it.
constexpr int kBasicRegistration = 1;

}  // namespace

Endpoint::Endpoint(Handle<fi_info> info, const Force& force, const Budget& budget, uint32_t peers,
                   std::string no_devices)
    : info_(std::move(info)),
      traits_(Traits::of(info_->fabric_attr->prov_name)),
      force_(force),
      budget_(budget),
      no_devices_(std::move(no_devices)),
      max_message_(std::min(info_->ep_attr->max_msg_size, force.max_msg)),
      max_inject_(budget.may_inject ? std::min(info_->tx_attr->inject_size, max_message_) : 0) {
  if (max_message_ < kSmallestMessage) {
    throw std::runtime_error("its messages hold only " + std::to_string(max_message_) + " bytes");
  }
  // The provider is not told of a forced FI_MR_LOCAL: without virtual addresses, rxm would then
  // send large packets from the start of their registration instead of from their buffer.
  int& mode = info_->domain_attr->mr_mode;
  mr_mode_ = mode | (force.mr_local || traits_.wants_descriptors ? FI_MR_LOCAL : 0) |
             (force.mr_endpoint ? FI_MR_ENDPOINT : 0);
  if (force.virt_addr && !uses_virtual_addresses()) {
    mr_mode_ |= FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
    mode = kBasicRegistration;
  }
  // Each operation names its own completion level; as a default, this would slow packets too.
  if (!traits_.ignores_call_flags) info_->tx_attr->op_flags &= ~FI_DELIVERY_COMPLETE;
  // With more, rxm would pin a second pool of buffers.
  if (traits_.verbs) info_->tx_attr->size = std::min(info_->tx_attr->size, kMostTransmits);

  fabric_ = opened<fid_fabric>(
      "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
  domain_ = opened<fid_domain>(
      "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
  open_completions();
  fi_av_attr table{};
  table.type = info_->domain_attr->av_type;
  table.count = std::max(peers, 1U);
  addresses_ = opened<fid_av>(
      "fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
  endpoint_ = opened<fid_ep>("fi_endpoint", [&](auto out) {
    return fi_endpoint(domain_.get(), info_.get(), out, nullptr);
  });
  if (no_devices_.empty()) require_cuda(get(), traits_);
  check(fi_ep_bind(get(), &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(get()), "fi_enable");
  check(fi_getname(&endpoint_->fid, address_, &address_size_), "fi_getname");
}

void Endpoint::open_completions() {
  fi_cq_attr attributes{};
  attributes.size = kMostTransmits + kMostReceives;
  attributes.format = FI_CQ_FORMAT_MSG;
  const auto open = [&](fid_cq** out) {
    return fi_cq_open(domain_.get(), &attributes, out, nullptr);
  };
  attributes.wait_obj = FI_WAIT_FD;
  const bool waits = !force_.no_wait_fd && !traits_.cannot_wait;
  // There fi_trywait may agree without looking at the queue, and leave the descriptor readable for
  // good after the first completion. Waiting on a wait set for no time does both jobs.
  if (waits && traits_.tcp && !traits_.rxm && FI_MAJOR(fi_version()) < 2) {
    fi_wait_attr wait{FI_WAIT_FD, 0};
    wait_set_ = opened<fid_wait>("fi_wait_open",
                                 [&](auto out) { return fi_wait_open(fabric_.get(), &wait, out); });
    attributes.wait_obj = FI_WAIT_SET;
    attributes.wait_set = wait_set_.get();
  }
  if (fid_cq* queue = nullptr; waits && open(&queue) == 0) {
    completions_.reset(queue);
    if (fi_control(&queue->fid, FI_GETWAIT, &wait_fd_) != 0) wait_fd_ = -1;
    return;
  }
  attributes.wait_obj = FI_WAIT_NONE;
  completions_ = opened<fid_cq>("fi_cq_open", open);
}

IpAddress Endpoint::ip_of(const void* address) const {
  return ip_in_format(info_->addr_format, address, address_size_);
}

std::string Endpoint::text_of(const void* address) const {
  if (const IpAddress ip = ip_of(address)) return ip.text();
  char text[sizeof nabe_net_info::address_text] = {};
  size_t size = sizeof text - 1;
  fi_av_straddr(addresses(), address, text, &size);
  return text;
}

template <class Call>
Handle<fid_mr> Endpoint::new_region(const char* name, Call attempt) {
  Handle<fid_mr> region = opened<fid_mr>(name, [&](auto out) {
    int result = -FI_ENOKEY;
    // A short key may be taken already.
    for (int tries = 0; tries < 16 && result == -FI_ENOKEY; ++tries) {
      result = attempt(mr_mode_ & FI_MR_PROV_KEY ? 0 : random_key(), out);
    }
    return result;
  });
  if (mr_mode_ & FI_MR_ENDPOINT) {
    // A provider that was forced into this mode need not have the calls.
    const bool demanded = info_->domain_attr->mr_mode & FI_MR_ENDPOINT;
    const auto step = [&](int result, const char* call) {
      if (demanded || result != -FI_ENOSYS) check(result, call);
    };
    step(fi_mr_bind(region.get(), &endpoint_->fid, 0), "fi_mr_bind");
    step(fi_mr_enable(region.get()), "fi_mr_enable");
  }
  return region;
}

Handle<fid_mr> Endpoint::register_memory(const void* base, size_t size, uint64_t access) {
  if (traits_.locks_memory) require_lockable(size, budget_.reserve, "registering the range");
  return new_region("fi_mr_reg", [&](uint64_t key, fid_mr** out) {
    return fi_mr_reg(domain_.get(), base, size, access, 0, key, 0, out, nullptr);
  });
}

void Endpoint::require_devices() const {
  if (!no_devices_.empty()) throw std::runtime_error(no_devices_);
  if (max_message_ < 2 * kSmallestDevicePiece) {
    throw std::runtime_error("messages of " + std::to_string(max_message_) +
                             " bytes are too small for device memory");
  }
}

Handle<fid_mr> Endpoint::register_device_memory(int number, void* base, size_t size,
                                                uint64_t access) {
  const iovec range{base, size};
  // A newer libfabric copies its own, longer, form of the structure.
  struct {
    fi_mr_attr known;
    uint64_t newer[16];
  } attributes{};
  fi_mr_attr& request = attributes.known;
  request.mr_iov = &range;
  request.iov_count = 1;
  request.access = access;
  request.iface = FI_HMEM_CUDA;
  request.device.cuda = number;
  return new_region("fi_mr_regattr of device memory", [&](uint64_t key, fid_mr** out) {
    request.requested_key = key;
    const int result = fi_mr_regattr(domain_.get(), &request, 0, out);
    if (result == -FI_ENOSYS) throw std::runtime_error(kNoCuda);
    return result;
  });
}

uint64_t Endpoint::random_key() const {
  uint64_t key = 0;
  while (getrandom(&key, sizeof key, 0) < 0) {
    if (errno != EINTR) check(-errno, "getrandom");
  }
  const size_t bytes = info_->domain_attr->mr_key_size;
  return bytes > 0 && bytes < sizeof key ? key >> 8 * (sizeof key - bytes) : key;
}

// Three calls in four, at random: a fixed rhythm could refuse the same caller every time.
bool Endpoint::forced_refusal() {
  dice_ = dice_ * 1664525 + 1013904223;
  return dice_ >> 30 != 0;
}

bool Endpoint::prepare_to_wait() {
  fid* queue = &completions_->fid;
  if (wait_fd_ < 0 || fi_trywait(fabric_.get(), &queue, 1) != FI_SUCCESS) return false;
  return !wait_set_ || fi_wait(wait_set_.get(), 0) == -FI_ETIMEDOUT;
}

void Endpoint::stop() {
  fid_ep* endpoint = endpoint_.release();
  if (fi_close(&endpoint->fid) == -FI_EBUSY) endpoint_.reset(endpoint);
}

}  // namespace nabe::net::fabric
