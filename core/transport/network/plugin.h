// The network plugin, opened with the best provider that opens on every rank. Its failures end the
// job. Not thread-safe: the transport holds its lock around every call.
#pragma once

#include <nabe/device_plugin.h>

#include <string>
#include <vector>

#include "core/directory/address_book.h"
#include "core/transport/network/sender.h"

namespace nabe::network {

class Plugin final : public Wire {
 public:
  // Collective. `peer_found` is called, on another thread, when add_peer() is worth another try.
  // Throws.
  Plugin(Job& job, const LocalCpus& local, const nabe_net_events& events,
         std::function<void()> peer_found);
  // Opens the provider of `first` again. That one outlives this. Throws.
  Plugin(const Plugin& first, const nabe_net_events& events);
  Plugin(const Plugin&) = delete;
  ~Plugin() { close(); }

  const nabe_net_info& info() const { return info_; }
  const std::string& name() const { return plugin_name_; }
  const std::string& provider() const { return provider_; }
  // Whether a poll is likely to be a system call.
  bool is_software() const { return grade_ == NABE_NET_SOFTWARE; }
  // Up to here, transfers in a burst are quicker in shared packets. Without a card, each would cost
  // system calls.
  size_t most_shared() const { return is_software() ? 32000 : 4096; }
  const AddressBook& addresses() const { return *addresses_; }

  size_t packet_size() const override { return info_.packet_size; }
  uint64_t add_peer(Rank rank) override;  // once; later calls give the same
  // Each returns false when the plugin has no room now.
  bool send(uint64_t peer, Bytes packet) override;
  bool write(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<const std::byte> from,
             void* cookie);
  bool read(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<std::byte> to,
            void* cookie);
  // As Transport::expose(), but the window does not know how to withdraw itself.
  Window expose(std::span<std::byte> memory, bool writable, std::optional<int> device);
  void withdraw(nabe_net_window* window) { plugin_->withdraw(net_, window); }
  // Meanwhile the plugin may not be called, so add_peer() and send() refuse.
  unsigned poll();
  bool may_sleep() { return plugin_->may_sleep(net_) != 0; }
  void close() { plugin_->close(net_); }

  // Ends the job, unless the cause is that it is ending anyway.
  void report(uint64_t peer, const char* why) const;
  std::string describe(Rank rank) const;

 private:
  void open_best(Job& job);
  bool accepted(nabe_plugin_status status, uint64_t peer) const;

  const Job& job_;
  const nabe_net_plugin* plugin_ = nullptr;
  const nabe_net_device_plugin* for_devices_ = nullptr;
  std::string plugin_name_;
  std::string provider_;
  nabe_net_grade grade_ = NABE_NET_SOFTWARE;
  nabe_net* net_ = nullptr;
  bool polling_ = false;
  nabe_net_info info_ = {};
  nabe_plugin_error error_ = {};
  std::string ip_;
  std::vector<nabe_net_cpus> cpus_;
  nabe_net_options options_ = {};
  std::shared_ptr<AddressBook> addresses_;
  std::unordered_map<Rank, uint64_t> peers_;
};

}  // namespace nabe::network
