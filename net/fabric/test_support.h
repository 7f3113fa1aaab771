// An open network as a test sees it, and a pair of them that make progress together.
// Every wait has a deadline, and all traffic stays on loopback.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>

#include "net/loader.h"

namespace nabe::net::fabric {

inline constexpr size_t kWantedPacket = 66'560;

inline const nabe_net_plugin& plugin() {
  static const auto loaded = load_network("fabric", {"net/fabric"});
  return *loaded.table;
}

struct Survey {
  explicit Survey(bool loopback_only = true) {
    const auto note = [](void* owner, const char* provider, const char* why) {
      auto& self = *static_cast<Survey*>(owner);
      if (why) {
        self.passed_over.emplace_back(provider, why);
      } else {
        self.usable.emplace_back(provider);
      }
    };
    status = plugin().survey(loopback_only, note, this, &error);
  }

  std::vector<std::string> usable;
  std::vector<std::pair<std::string, std::string>> passed_over;
  nabe_plugin_error error{};
  nabe_plugin_status status;
};

// Sets a variable that is otherwise unset.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  ~Setting() { unsetenv(name_); }

 private:
  const char* name_;
};

inline std::string noise(size_t size) {
  static std::minstd_rand random;
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

struct Node {
  explicit Node(const std::string& provider, size_t packet_size = kWantedPacket) {
    const nabe_net_events events{
        this,
        [](void* owner, const void* packet, size_t size) {
          static_cast<Node*>(owner)->packets.emplace_back(static_cast<const char*>(packet), size);
        },
        [](void* owner, void* cookie) { static_cast<Node*>(owner)->cookies.push_back(cookie); },
        [](void* owner, uint64_t peer, const char* why) {
          static_cast<Node*>(owner)->failures.emplace_back(peer, why);
        }};
    nabe_net_options options{};
    options.provider = provider.c_str();
    options.peers = 2;
    options.loopback_only = 1;
    options.packet_size = packet_size;
    options.events = events;
    require(plugin().open(&options, &net, &info, &error));
  }
  Node(const Node&) = delete;
  ~Node() { plugin().close(net); }

  void require(nabe_plugin_status status) const {
    if (status != NABE_PLUGIN_OK) throw std::runtime_error(error.text);
  }
  uint64_t add(const Node& other) {
    uint64_t peer = NABE_NET_NO_PEER;
    require(plugin().add_peer(net, other.info.address, &peer, &error));
    return peer;
  }
  nabe_net_key expose(std::string& memory, bool writable = true) {
    nabe_net_key key{};
    require(plugin().expose(net, memory.data(), memory.size(), writable, &window, &key, &error));
    return key;
  }
  nabe_plugin_status send(uint64_t peer, const std::string& packet) {
    return plugin().send(net, peer, packet.data(), packet.size(), &error);
  }

  nabe_net* net = nullptr;
  nabe_net_info info{};
  nabe_net_window* window = nullptr;
  nabe_plugin_error error{};
  std::vector<std::string> packets;
  std::vector<void*> cookies;
  std::vector<std::pair<uint64_t, std::string>> failures;
};

struct Pair {
  explicit Pair(const std::string& provider)
      : a(std::make_unique<Node>(provider)),
        b(std::make_unique<Node>(provider)),
        to_a(b->add(*a)),
        to_b(a->add(*b)) {}

  void until(const std::function<bool()>& done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (!done()) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out");
      if (a) plugin().poll(a->net);
      if (b && b_polls) plugin().poll(b->net);
    }
  }
  // The first answer other than "again".
  nabe_plugin_status answer(const std::function<nabe_plugin_status()>& call) {
    nabe_plugin_status status = NABE_PLUGIN_AGAIN;
    until([&] { return (status = call()) != NABE_PLUGIN_AGAIN; });
    return status;
  }

  // These go from `a` to `b`, and return once accepted.
  void send(const std::string& packet) {
    a->require(answer([&] { return a->send(to_b, packet); }));
  }
  void write(nabe_net_key key, size_t offset, const void* from, size_t size, void* cookie = {}) {
    a->require(answer(
        [&] { return plugin().write(a->net, to_b, key, offset, from, size, cookie, &a->error); }));
  }
  void read(nabe_net_key key, size_t offset, void* to, size_t size, void* cookie = {}) {
    a->require(answer(
        [&] { return plugin().read(a->net, to_b, key, offset, to, size, cookie, &a->error); }));
  }
  void connect() {
    send("hello");
    until([&] { return !b->packets.empty(); });
    b->packets.clear();
  }

  std::unique_ptr<Node> a, b;
  uint64_t to_a, to_b;
  bool b_polls = true;
};

}  // namespace nabe::net::fabric
