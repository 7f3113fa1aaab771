#include "net/fabric/network.h"

#include <chrono>
#include <cstdio>
#include <cstring>

#include "net/fabric/completion_error.h"
#include "net/fabric/offers.h"

namespace nabe::net::fabric {
namespace {

// How long closing waits for a peer to take the last packets.
constexpr std::chrono::milliseconds kLinger{250};

}  // namespace

Network::Network(Handle<fi_info> provider, const Force& force, const Budget& budget,
                 const nabe_net_options& options, std::string no_devices)
    : events_(options.events),
      endpoint_(std::move(provider), force, budget, options.peers, std::move(no_devices)),
      packet_size_(std::clamp(options.packet_size, kSmallestMessage, endpoint_.max_message())),
      peers_(endpoint_, options.peers),
      windows_(endpoint_),
      receives_(endpoint_, packet_size_),
      transmits_(endpoint_, peers_, packet_size_),
      transfers_(endpoint_, transmits_, windows_, events_) {
  try {
    receives_.post_all();
  } catch (...) {
    endpoint_.stop();
    throw;
  }
}

Network::~Network() {
  flush_packets();
  if (endpoint_.traits().tcp) forgotten_.note(endpoint_.ip_of(endpoint_.address().data()));
  endpoint_.stop();
}

nabe_net_info Network::describe() const {
  nabe_net_info info{};
  const auto address = endpoint_.address();
  info.packet_size = packet_size_;
  info.address_size = address.size();
  std::ranges::copy(address, info.address);
  endpoint_.text_of(address.data()).copy(info.address_text, sizeof info.address_text - 1);
  endpoint_.ip_of(address.data()).host().copy(info.ip, sizeof info.ip - 1);
  info.wait_fd = endpoint_.wait_fd();
  if (endpoint_.traits().grade != NABE_NET_SOFTWARE) {
    card_of(endpoint_.info()).copy(info.card, sizeof info.card - 1);
  }
  return info;
}

bool Network::send(uint32_t peer, const void* packet, size_t size) {
  if (size <= endpoint_.max_inject()) {
    return peers_.accepted(peer, endpoint_.post([&] {
      return fi_inject(endpoint_.get(), packet, size, peers_[peer].address);
    }));
  }
  if (size > packet_size_) {
    throw std::length_error("a packet of " + std::to_string(size) + " bytes exceeds the limit of " +
                            std::to_string(packet_size_));
  }
  const auto post = [&](Operation& operation, fi_addr_t address) {
    std::memcpy(operation.buffer, packet, size);
    operation.data = {operation.buffer, size};
    operation.descriptor = transmits_.buffers().descriptor();
    const fi_msg message{&operation.data, &operation.descriptor, 1, address, &operation, 0};
    // Any stronger level costs an acknowledgement, and only the buffer is waited for.
    return fi_sendmsg(endpoint_.get(), &message, FI_COMPLETION | FI_INJECT_COMPLETE);
  };
  if (!transmits_.submit(Operation::Kind::kSend, peer, true, post)) return false;
  ++packets_in_flight_;
  return true;
}

unsigned Network::poll() noexcept {
  try {
    receives_.post_all();  // not after the drain, when an answer is waiting to be sent
    unsigned reported = drain();
    if (transfers_.backlogged()) reported += transfers_.resume();
    return reported;
  } catch (const std::exception& failure) {
    events_.failed(events_.owner, NABE_NET_NO_PEER, failure.what());
    return 1;
  }
}

bool Network::may_sleep() noexcept {
  return receives_.all_posted() && !transfers_.backlogged() && endpoint_.prepare_to_wait();
}

// Reads the queue once: each read costs a software provider a system call.
unsigned Network::drain() {
  const ssize_t count = fi_cq_read(endpoint_.completions(), batch_.data(), batch_.size());
  if (count == -FI_EAGAIN || count == -FI_EINTR) return 0;
  if (count == -FI_EAVAIL) return take_error();
  check(count, "fi_cq_read");
  unsigned reported = 0;
  for (const fi_cq_msg_entry& entry : std::span(batch_).first(count)) reported += complete(entry);
  return reported;
}

unsigned Network::complete(const fi_cq_msg_entry& entry) {
  auto* operation = static_cast<Operation*>(entry.op_context);
  if (!operation) return 0;
  switch (operation->kind) {
    case Operation::Kind::kReceive:
      events_.received(events_.owner, operation->buffer, entry.len);
      receives_.give_back(operation);
      return 1;
    case Operation::Kind::kSend:
      --packets_in_flight_;
      transmits_.retire(operation);
      return 0;
    case Operation::Kind::kChunk: return transfers_.chunk_done(operation);
  }
  return 0;
}

unsigned Network::take_error() {
  const auto error = CompletionError::read(endpoint_.completions(), endpoint_.traits().tcp);
  if (!error) return 0;
  const std::string& why = error->why;
  Operation* operation = error->operation;
  if (!operation) throw std::runtime_error("the provider could not deliver a packet: " + why);
  if (operation->kind == Operation::Kind::kReceive) {
    receives_.give_back(operation);
    if (!error->loses_packet()) return 0;
    throw std::runtime_error("the provider could not receive a packet: " + why);
  }
  const uint32_t peer = operation->peer;
  const std::string sentence = peers_.failure(peer, why);
  if (operation->kind == Operation::Kind::kChunk) {
    return transfers_.chunk_failed(operation, sentence);
  }
  --packets_in_flight_;
  transmits_.retire(operation);
  events_.failed(events_.owner, peer, sentence.c_str());
  return 1;
}

// send() promised delivery, and closing would drop what the provider still holds.
void Network::flush_packets() noexcept {
  const auto deadline = std::chrono::steady_clock::now() + kLinger;
  do {
    fi_cq_msg_entry entry{};
    const ssize_t count = fi_cq_read(endpoint_.completions(), &entry, 1);
    if (count < 0 && count != -FI_EAGAIN) return;
    const auto* operation = static_cast<Operation*>(entry.op_context);
    if (count == 1 && operation && operation->kind == Operation::Kind::kSend) --packets_in_flight_;
  } while (packets_in_flight_ > 0 && std::chrono::steady_clock::now() < deadline);
}

}  // namespace nabe::net::fabric
