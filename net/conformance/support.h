// An open network as a test sees it, and a pair of them that make progress together. Every wait has
// a deadline. NABE_PLUGIN and NABE_PLUGIN_PATH choose the plugin, and traffic stays on loopback
// unless NABE_TEST_IP gives another of this host's addresses, which also lets it use cards.
#pragma once

#include <gmock/gmock.h>
#include <nabe/device_plugin.h>
#include <nabe/plugin.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace nabe::net::conformance {

inline constexpr size_t kWantedPacket = 66'560;
inline constexpr size_t kMiB = size_t{1} << 20;
// Long enough for a card to give up on a peer.
inline constexpr std::chrono::seconds kPatience{60};

// The fabric plugin in net/fabric, unless the environment names another.
const nabe_net_plugin& plugin();
// Its table for device memory, or null.
const nabe_net_device_plugin* device_plugin();

// While this lives, networks are opened for device memory if they can be.
struct DevicesWanted {
  explicit DevicesWanted(bool wanted = true) { device_plugin()->want_devices(wanted); }
  DevicesWanted(const DevicesWanted&) = delete;
  ~DevicesWanted() { device_plugin()->want_devices(0); }
};
// NABE_TEST_IP, or null.
const char* test_ip();
std::string noise(size_t size);

struct Survey {
  explicit Survey(bool loopback_only = !test_ip());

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

// Changes the options that a node is opened with.
using Adjust = std::function<void(nabe_net_options&)>;

// Whatever must succeed throws std::runtime_error with the plugin's sentence if it does not.
struct Node {
  explicit Node(const std::string& provider, const Adjust& adjust = {});
  Node(const std::string& provider, size_t packet_size);
  Node(const Node&) = delete;
  ~Node() { plugin().close(net); }

  void require(nabe_plugin_status status) const;
  uint64_t add(const Node& other);
  nabe_net_key expose(std::string& memory, bool writable = true);
  // Offers addresses that are no device's, and that nobody may touch. Returns why they are refused.
  std::string refusal_of_device_memory(nabe_device_api api = NABE_DEVICE_CUDA);
  nabe_plugin_status send(uint64_t peer, const std::string& packet);
  // Checks the count that the plugin returns.
  unsigned poll();
  size_t events() const { return packets.size() + cookies.size() + failures.size(); }

  nabe_net* net = nullptr;
  nabe_net_info info{};
  nabe_net_window* window = nullptr;  // the latest
  nabe_plugin_error error{};
  std::vector<std::string> packets;
  std::vector<void*> cookies;
  std::vector<std::pair<uint64_t, std::string>> failures;
  bool polling = false;
  unsigned events_outside_poll = 0;
};

// Throws if `done` is not true in time.
void repeat_until(const std::function<bool()>& done);

struct Pair {
  explicit Pair(const std::string& provider, const Adjust& adjust = {});

  void poll();
  void until(const std::function<bool()>& done);
  void poll_for(std::chrono::milliseconds time);
  // The first answer other than "again".
  nabe_plugin_status answer(const std::function<nabe_plugin_status()>& call);

  // These go from `a` to `b`, and return once accepted.
  void send(const std::string& packet);
  void write(nabe_net_key key, size_t offset, const void* from, size_t size, void* cookie = {});
  void read(nabe_net_key key, size_t offset, void* to, size_t size, void* cookie = {});
  // Returns once a packet has arrived.
  void connect();

  std::unique_ptr<Node> a, b;
  uint64_t to_a, to_b;
  bool b_polls = true;
};

}  // namespace nabe::net::conformance
