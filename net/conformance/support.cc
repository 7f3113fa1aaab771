#include "net/conformance/support.h"

#include <sys/mman.h>

#include <random>

#include "net/loader.h"

namespace nabe::net::conformance {
namespace {

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

Node& hearing(void* owner) {
  Node& node = *static_cast<Node*>(owner);
  if (!node.polling) ++node.events_outside_poll;
  return node;
}

const Plugin<nabe_net_plugin>& loaded_plugin() {
  static const std::string name = variable_or("NABE_PLUGIN", "fabric");
  static const auto loaded = load_network(name, {variable_or("NABE_PLUGIN_PATH", "net/" + name)});
  return loaded;
}

}  // namespace

const nabe_net_plugin& plugin() { return *loaded_plugin().table; }

const nabe_net_device_plugin* device_plugin() { return device_table_of(&plugin()); }

const char* test_ip() { return std::getenv("NABE_TEST_IP"); }

std::string noise(size_t size) {
  static std::minstd_rand random;
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

Survey::Survey(bool loopback_only) {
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

Node::Node(const std::string& provider, const Adjust& adjust) {
  nabe_net_options options{};
  options.provider = provider.c_str();
  options.peers = 2;
  options.loopback_only = !test_ip();
  options.ip = test_ip();
  options.packet_size = kWantedPacket;
  options.events = {this,
                    [](void* owner, const void* packet, size_t size) {
                      hearing(owner).packets.emplace_back(static_cast<const char*>(packet), size);
                    },
                    [](void* owner, void* cookie) { hearing(owner).cookies.push_back(cookie); },
                    [](void* owner, uint64_t peer, const char* why) {
                      hearing(owner).failures.emplace_back(peer, why);
                    }};
  if (adjust) adjust(options);
  require(plugin().open(&options, &net, &info, &error));
}

Node::Node(const std::string& provider, size_t packet_size)
    : Node(provider, [&](nabe_net_options& options) { options.packet_size = packet_size; }) {}

void Node::require(nabe_plugin_status status) const {
  if (status != NABE_PLUGIN_OK) throw std::runtime_error(error.text);
}

uint64_t Node::add(const Node& other) {
  uint64_t peer = NABE_NET_NO_PEER;
  require(plugin().add_peer(net, other.info.address, &peer, &error));
  return peer;
}

nabe_net_key Node::expose(std::string& memory, bool writable) {
  nabe_net_key key{};
  require(plugin().expose(net, memory.data(), memory.size(), writable, &window, &key, &error));
  return key;
}

std::string Node::refusal_of_device_memory(nabe_device_api api) {
  static void* const range = mmap(nullptr, kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  nabe_net_key key{};
  error = {};
  EXPECT_EQ(device_plugin()->expose(net, api, 0, range, kMiB, &window, &key, &error),
            NABE_PLUGIN_FAILED);
  return error.text;
}

nabe_plugin_status Node::send(uint64_t peer, const std::string& packet) {
  return plugin().send(net, peer, packet.data(), packet.size(), &error);
}

unsigned Node::poll() {
  const size_t before = events();
  polling = true;
  const unsigned reported = plugin().poll(net);
  polling = false;
  EXPECT_EQ(reported, events() - before) << "poll() returns how many events it reported";
  return reported;
}

void repeat_until(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out");
  }
}

Pair::Pair(const std::string& provider, const Adjust& adjust)
    : a(std::make_unique<Node>(provider, adjust)),
      b(std::make_unique<Node>(provider, adjust)),
      to_a(b->add(*a)),
      to_b(a->add(*b)) {}

void Pair::poll() {
  if (a) a->poll();
  if (b && b_polls) b->poll();
}

void Pair::until(const std::function<bool()>& done) {
  repeat_until([&] {
    if (done()) return true;
    poll();
    return false;
  });
}

void Pair::poll_for(std::chrono::milliseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  until([&] { return std::chrono::steady_clock::now() > end; });
}

nabe_plugin_status Pair::answer(const std::function<nabe_plugin_status()>& call) {
  nabe_plugin_status status = NABE_PLUGIN_AGAIN;
  until([&] { return (status = call()) != NABE_PLUGIN_AGAIN; });
  return status;
}

void Pair::send(const std::string& packet) {
  a->require(answer([&] { return a->send(to_b, packet); }));
}

void Pair::write(nabe_net_key key, size_t offset, const void* from, size_t size, void* cookie) {
  a->require(answer(
      [&] { return plugin().write(a->net, to_b, key, offset, from, size, cookie, &a->error); }));
}

void Pair::read(nabe_net_key key, size_t offset, void* to, size_t size, void* cookie) {
  a->require(answer(
      [&] { return plugin().read(a->net, to_b, key, offset, to, size, cookie, &a->error); }));
}

void Pair::connect() {
  send("hello");
  until([&] { return !b->packets.empty(); });
  b->packets.clear();
}

}  // namespace nabe::net::conformance
