// One provider's endpoint, with its domain, address vector and completion queue.
// Every demand of the provider's, real or forced, is read from here and nowhere else.
#pragma once

#include <nabe/plugin.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <span>

#include "net/fabric/force.h"
#include "net/fabric/handle.h"
#include "net/fabric/tuning.h"
#include "net/host/ip_address.h"

namespace nabe::net::fabric {

class Endpoint {
 public:
  // `no_devices` is why it is not for device memory. If that is empty, `info` has FI_HMEM.
  Endpoint(Handle<fi_info> info, const Force& force, const Budget& budget, uint32_t peers,
           std::string no_devices);

  fid_ep* get() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  fid_av* addresses() const { return addresses_.get(); }
  const fi_info& info() const { return *info_; }
  const Traits& traits() const { return traits_; }
  const Budget& budget() const { return budget_; }

  size_t max_message() const { return max_message_; }
  size_t max_inject() const { return max_inject_; }
  bool needs_descriptors() const { return mr_mode_ & FI_MR_LOCAL; }
  bool uses_virtual_addresses() const { return mr_mode_ & FI_MR_VIRT_ADDR; }
  int wait_fd() const { return wait_fd_; }

  std::span<const unsigned char> address() const { return {address_, address_size_}; }
  // Both take an address of this endpoint's kind.
  IpAddress ip_of(const void* address) const;
  std::string text_of(const void* address) const;

  // Throws, naming the limit on locked memory, rather than eat into the budget's reserve.
  Handle<fid_mr> register_memory(const void* base, size_t size, uint64_t access);
  // Throws the reason if device memory cannot be registered.
  void require_devices() const;
  // For a range on the CUDA device that has this number.
  Handle<fid_mr> register_device_memory(int number, void* base, size_t size, uint64_t access);

  // Returns the result of `call`, which posts one operation.
  template <class Call>
  ssize_t post(Call call) {
    if (force_.eagain && forced_refusal()) [[unlikely]] {
      return -FI_EAGAIN;
    }
    return call();
  }

  // Whether the queue is empty and wait_fd will announce the provider's next work.
  bool prepare_to_wait();

  // Ends all operations, so that their memory may go. Some providers refuse while registrations
  // are bound to the endpoint; then the destructor does it.
  void stop();

 private:
  void open_completions();
  // `attempt` is given a key to ask for, and the place for the new region.
  template <class Call>
  Handle<fid_mr> new_region(const char* name, Call attempt);
  bool forced_refusal();
  uint64_t random_key() const;

  Handle<fi_info> info_;
  Traits traits_;
  Force force_;
  Budget budget_;
  std::string no_devices_;
  int mr_mode_;
  size_t max_message_;
  size_t max_inject_;
  Handle<fid_fabric> fabric_;
  Handle<fid_domain> domain_;
  Handle<fid_wait> wait_set_;  // only where fi_trywait is not enough
  Handle<fid_cq> completions_;
  Handle<fid_av> addresses_;
  Handle<fid_ep> endpoint_;
  int wait_fd_ = -1;
  uint32_t dice_ = 1;
  unsigned char address_[NABE_NET_MAX_ADDRESS] = {};
  size_t address_size_ = sizeof address_;
};

}  // namespace nabe::net::fabric
