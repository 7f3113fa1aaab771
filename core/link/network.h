// The network plugin, opened with the provider that every rank can use. Its failures end the job.
// Not thread-safe: the link holds its lock around every call.
#pragma once

#include <nabe/plugin.h>

#include <string>
#include <vector>

#include "core/job/rank_table.h"

namespace nabe::link {

class Network {
 public:
  // Collective. Peers' addresses are known after the job's next exchange. Throws.
  Network(Job& job, const nabe_net_events& events);

  const nabe_net_info& info() const { return info_; }
  const std::string& provider() const { return provider_; }

  uint64_t add_peer(Rank rank);
  // Each returns false when the plugin has no room now.
  bool send(uint64_t peer, std::span<const std::byte> packet);
  bool write(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<const std::byte> from,
             void* cookie);
  bool read(uint64_t peer, nabe_net_key key, uint64_t offset, std::span<std::byte> to,
            void* cookie);
  nabe_net_window* expose(std::span<std::byte> memory, bool writable, nabe_net_key& key);
  void withdraw(nabe_net_window* window) { plugin_->withdraw(net_, window); }
  unsigned poll() { return plugin_->poll(net_); }
  bool may_sleep() { return plugin_->may_sleep(net_) != 0; }
  void close() { plugin_->close(net_); }

  // Ends the job, unless the cause is that it is ending anyway.
  void report(uint64_t peer, const char* why) const;
  std::string describe(Rank rank) const;

 private:
  struct Address {
    std::array<unsigned char, NABE_NET_MAX_ADDRESS> bytes;
    FixedText<96> text;
  };

  void agree_on_provider(Job& job);
  bool accepted(nabe_plugin_status status, uint64_t peer) const;

  const nabe_net_plugin* plugin_;
  std::string provider_;
  nabe_net* net_ = nullptr;
  nabe_net_info info_ = {};
  nabe_plugin_error error_ = {};
  RankTable<Address> addresses_{kAddressExtent};
  std::vector<std::pair<uint64_t, Rank>> peers_;
};

}  // namespace nabe::link
