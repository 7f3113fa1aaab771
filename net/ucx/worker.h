// UCP's context and worker on one device, with no transport but that device's, and CUDA's copies if
// device memory is wanted. Settings reach UCX as variables that exist only while it reads them, and
// yield to the user's.
#pragma once

#include <span>
#include <vector>

#include "net/ucx/library.h"
#include "net/ucx/providers.h"

namespace nabe::net::ucx {

class Worker {
 public:
  Worker(const nabe_net_options& options, SavedProcessState& state);

  ucp_context_h context() const { return context_.get(); }
  ucp_worker_h get() const { return worker_.get(); }
  const Device& device() const { return device_; }
  bool on_card() const { return !device_.card.empty(); }
  // Whether windows are registered, and reached by UCX's puts and gets.
  bool has_rma() const { return on_card() || forced_rma_; }
  // Why device memory cannot be registered; or nothing.
  const std::string& no_devices() const { return no_devices_; }
  // Over TCP, the socket that it listens on; otherwise the host and the card's port.
  const std::string& name() const { return name_; }
  std::vector<std::byte> address() const;
  int wait_fd() const;
  // The most of a write or read that one message holds.
  size_t piece_size() const;

  // Returns whether anything happened.
  bool progress();
  // Call it after giving UCX work.
  void stir() { rest_ = Rest::kStirred; }
  bool may_sleep();
  void stop() { worker_.reset(); }

 private:
  // A card announces only what happens after it is armed, so it is polled once more after that.
  enum class Rest { kStirred, kIdle, kArmed, kIdleSinceArmed };

  void choose_accelerators(SavedProcessState& state);
  // As UCX_TLS has them.
  std::string transports(const std::string& network) const;
  void check_for_cuda();
  void start(const nabe_net_options& options);
  void start_on_card(const nabe_net_options& options, SavedProcessState& state);
  void start_on_tcp(const nabe_net_options& options, SavedProcessState& state);

  Device device_;
  bool forced_rma_;
  std::string no_devices_;
  std::string name_;
  Owned<ucp_context, ucp_cleanup> context_;
  Owned<ucp_worker, ucp_worker_destroy> worker_;
  Rest rest_ = Rest::kStirred;
};

}  // namespace nabe::net::ucx
