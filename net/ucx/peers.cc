#include "net/ucx/peers.h"

#include <sched.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "net/host/descriptors.h"
#include "net/ucx/errors.h"

namespace nabe::net::ucx {
namespace {

// How long closing waits for peers to take the last packets, and then for UCX to let go of them.
constexpr std::chrono::milliseconds kClosingTime{250};
// The copies that may wait for one peer. Once there are many in all, each peer gets only one.
constexpr unsigned kCopiesForOne = 8;
constexpr size_t kManyCopies = 128;

// An address is this, then the name, then the worker's address.
struct [[gnu::packed]] Prefix {
  uint64_t id;
  uint16_t size;  // of the whole
  uint8_t name_size;
};

Prefix prefix_of(const void* address) {
  Prefix prefix;
  std::memcpy(&prefix, address, sizeof prefix);
  return prefix;
}

bool is_sound(const Prefix& prefix) {
  return prefix.size > sizeof prefix + prefix.name_size && prefix.size <= NABE_NET_MAX_ADDRESS;
}

}  // namespace

std::string Peer::name() const {
  return {reinterpret_cast<const char*>(&address.at(sizeof(Prefix))),
          prefix_of(address.data()).name_size};
}

Peers::Peers(Worker& worker) : worker_(worker) {
  const std::vector<std::byte> inner = worker.address();
  const Bytes name = std::as_bytes(std::span(worker.name()));
  const size_t size = sizeof(Prefix) + name.size() + inner.size();
  if (size > NABE_NET_MAX_ADDRESS) {
    throw std::runtime_error("its address takes " + std::to_string(size) +
                             " bytes, which is too many; name fewer transports in UCX_TLS");
  }
  const Prefix prefix{own_id_, static_cast<uint16_t>(size), static_cast<uint8_t>(name.size())};
  for (const Bytes part : {Bytes(std::as_bytes(std::span(&prefix, 1))), name, Bytes(inner)}) {
    std::ranges::copy(part, std::back_inserter(own_address_));
  }
}

Peer& Peers::add(const void* address) {
  const Prefix prefix = prefix_of(address);
  if (!is_sound(prefix)) throw std::runtime_error("a peer's address is not the UCX plugin's");
  Peer& peer = with_id(prefix.id);
  const auto* bytes = static_cast<const std::byte*>(address);
  if (peer.address.empty()) peer.address.assign(bytes, bytes + prefix.size);
  return peer;
}

Peer& Peers::usable(uint64_t index) {
  if (index >= peers_.size()) throw std::out_of_range("there is no peer " + std::to_string(index));
  Peer& peer = peers_[index];
  if (peer.lost()) throw std::runtime_error(peer.why_lost);
  return peer;
}

Peer& Peers::with_id(uint64_t id) {
  Peer*& known = by_id_[id];
  if (!known) known = &peers_.emplace_back(Peer{this, peers_.size(), id});
  return *known;
}

void Peers::hear_hello(Peer& peer, Bytes address) {
  if (address.size() < sizeof(Prefix)) return;
  const Prefix prefix = prefix_of(address.data());
  if (!is_sound(prefix) || prefix.size != address.size() || prefix.id != peer.id) return;
  add(address.data());
  newly_connected_.insert(peer.name());
}

bool Peers::connect(Peer& peer) {
  if (peer.lost() || peer.address.empty()) return false;
  if (peer.endpoint) return true;
  const std::string name = peer.name();
  ucp_ep_params_t parameters{};
  parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                          UCP_EP_PARAM_FIELD_ERR_HANDLER;
  parameters.address =
      reinterpret_cast<ucp_address_t*>(&peer.address[sizeof(Prefix) + name.size()]);
  parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  parameters.err_handler = {[](void* owner, ucp_ep_h, ucs_status_t status) {
                              auto* lost = static_cast<Peer*>(owner);
                              lost->all->lose(*lost, status);
                            },
                            &peer};
  worker_.stir();
  if (const ucs_status_t status = ucp_ep_create(worker_.get(), &parameters, &peer.endpoint)) {
    peer.endpoint = nullptr;
    lose(peer, status);
    return false;
  }
  newly_connected_.insert(name);
  return send(peer, Message::kHello, Header{}, own_address_);
}

bool Peers::send(Peer& peer, Message kind, const Header* header, Bytes body) {
  if (!connect(peer)) return false;
  const auto post = [&](const Header* head, Bytes bytes, ucp_request_param_t parameters) {
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    worker_.stir();
    return ucp_am_send_nbx(peer.endpoint, static_cast<unsigned>(kind), head,
                           head ? sizeof *head : 0, bytes.data(), bytes.size(), &parameters);
  };
  ucp_request_param_t parameters{};
  if (peer.copies == 0) {
    parameters.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    if (post(header, body, parameters) == nullptr) return true;
  } else if (kind == Message::kWrite || kind == Message::kPiece || peer.copies >= kCopiesForOne ||
             copies_.size() - spare_copies_.size() >= kManyCopies) {
    return false;  // A piece can wait where it lies.
  }

  if (spare_copies_.empty()) spare_copies_.push_back(&copies_.emplace_back());
  Copy& copy = *spare_copies_.back();
  copy.body.assign(body.begin(), body.end());
  spare_copies_.pop_back();
  copy.peer = &peer;
  copy.kind = kind;
  if (header) copy.header = *header;
  ++peer.copies;
  peer.unsent_packets += kind == Message::kPacket;
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  parameters.user_data = &copy;
  parameters.cb.send = [](void* request, ucs_status_t status, void* owner) {
    auto* sent = static_cast<Copy*>(owner);
    sent->peer->all->finish(*sent, status);
    ucp_request_free(request);
  };
  const ucs_status_ptr_t request = post(header ? &copy.header : nullptr, copy.body, parameters);
  if (!UCS_PTR_IS_PTR(request)) finish(copy, UCS_PTR_STATUS(request));
  return true;
}

void Peers::finish(Copy& copy, ucs_status_t status) {
  Peer& peer = *copy.peer;
  --peer.copies;
  if (status != UCS_OK) {
    lose(peer, status);
  } else if (copy.kind == Message::kPacket) {
    --peer.unsent_packets;
  } else if (copy.kind == Message::kHello) {
    newly_connected_.insert(peer.name());  // UCX may have opened more sockets since.
  }
  if (spare_copies_.size() >= kManyCopies) copy.body = std::vector<std::byte>();
  spare_copies_.push_back(&copy);
}

void Peers::lose(Peer& peer, ucs_status_t status) {
  if (peer.lost()) return;
  // UCX cancels what was queued on a connection that broke.
  peer.why_lost = "cannot reach " + peer.name() + " through UCX: " +
                  reason(status == UCS_ERR_CANCELED ? UCS_ERR_CONNECTION_RESET : status);
  newly_lost_.push_back(&peer);
}

std::vector<Peer*> Peers::take_news() {
  if (!newly_connected_.empty() && !worker_.on_card()) {
    adopt_connections(worker_.name(), newly_connected_);
  }
  newly_connected_.clear();
  std::vector<Peer*> lost = std::exchange(newly_lost_, {});
  for (Peer* peer : lost) disconnect(*peer);
  return lost;
}

ucp_request_param_t Peers::counted() {
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  parameters.user_data = this;
  parameters.cb.send = [](void* request, ucs_status_t, void* owner) {
    --static_cast<Peers*>(owner)->unfinished_;
    ucp_request_free(request);
  };
  return parameters;
}

void Peers::count(ucs_status_ptr_t request) {
  unfinished_ += UCS_PTR_IS_PTR(request);
  worker_.stir();
}

void Peers::disconnect(Peer& peer) {
  if (!peer.endpoint) return;
  ucp_request_param_t parameters = counted();
  parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  parameters.flags = UCP_EP_CLOSE_FLAG_FORCE;
  count(ucp_ep_close_nbx(std::exchange(peer.endpoint, nullptr), &parameters));
}

void Peers::close() noexcept {
  const auto await_requests = [&] {
    const auto deadline = std::chrono::steady_clock::now() + kClosingTime;
    while ((unfinished_ != 0 || spare_copies_.size() != copies_.size()) &&
           std::chrono::steady_clock::now() < deadline) {
      if (!worker_.progress()) sched_yield();
    }
  };
  const ucp_request_param_t parameters = counted();
  for (const Peer& peer : peers_) {
    if (peer.endpoint && !peer.lost()) count(ucp_ep_flush_nbx(peer.endpoint, &parameters));
  }
  await_requests();
  for (Peer& peer : peers_) disconnect(peer);
  await_requests();
}

}  // namespace nabe::net::ucx
