#include "net/ucx/network.h"

#include <algorithm>
#include <cstring>

#include "net/ucx/errors.h"

namespace nabe::net::ucx {
namespace {

constexpr size_t kSmallestPacket = 256;
// A poll that has nothing to report goes on while UCX has work, but only for so many rounds.
constexpr unsigned kMostRounds = 16;

}  // namespace

Network::Network(const nabe_net_options& options, SavedProcessState& state)
    : events_(options.events),
      packet_size_(std::max(options.packet_size, kSmallestPacket)),
      worker_(options, state) {
  listen_for<Message::kPacket>();
  listen_for<Message::kHello>();
  listen_for<Message::kWrite>();
  listen_for<Message::kRead>();
  listen_for<Message::kPiece>();
  listen_for<Message::kReceipts>();
  listen_for<Message::kKeyRequest>();
  listen_for<Message::kKey>();
}

Network::~Network() {
  peers_.close();
  transfers_.close();
  windows_.withdraw_all();
  worker_.stop();  // while what its last callbacks touch is still there
}

template <Message kKind>
void Network::listen_for() {
  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                       UCP_AM_HANDLER_PARAM_FIELD_ARG;
  handler.id = static_cast<unsigned>(kKind);
  handler.arg = this;
  handler.cb = [](void* owner, const void* header, size_t header_size, void* body, size_t size,
                  const ucp_am_recv_param_t* how) {
    auto* network = static_cast<Network*>(owner);
    // Closing hears nothing, and these plugins never ask for a rendezvous.
    if (!network->polling_ || (how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) return UCS_OK;
    try {
      network->hear(kKind, {static_cast<const std::byte*>(header), header_size},
                    {static_cast<const std::byte*>(body), size});
    } catch (const std::exception& failure) {
      network->report_failure(NABE_NET_NO_PEER, failure.what());
    }
    return UCS_OK;
  };
  check(ucp_worker_set_am_recv_handler(worker_.get(), &handler), "ucp_worker_set_am_recv_handler");
}

void Network::hear(Message kind, Bytes header_bytes, Bytes body) {
  if (kind == Message::kPacket) {
    events_.received(events_.owner, body.data(), body.size());
    ++reported_;
    return;
  }
  Header header;
  if (header_bytes.size() != sizeof header) return;
  std::memcpy(&header, header_bytes.data(), sizeof header);
  if (header.to != peers_.own_id()) return;
  Peer& peer = peers_.with_id(header.from);
  switch (kind) {
    case Message::kHello: return peers_.hear_hello(peer, body);
    case Message::kWrite: return responder_.hear_write(peer, header, body);
    case Message::kRead:
    case Message::kKeyRequest: return responder_.hear_question(peer, kind, header);
    case Message::kPiece: return transfers_.hear_piece(peer, header, body);
    case Message::kReceipts: return transfers_.hear_receipts(peer, body);
    case Message::kKey: return keys_.hear_answer(peer, header.window, body);
    case Message::kPacket: return;
  }
}

nabe_net_info Network::describe() const {
  nabe_net_info info{};
  info.packet_size = packet_size_;
  info.address_size = peers_.own_address().size();
  std::memcpy(info.address, peers_.own_address().data(), info.address_size);
  worker_.name().copy(info.address_text, sizeof info.address_text - 1);
  worker_.device().ip.copy(info.ip, sizeof info.ip - 1);
  worker_.device().card.copy(info.card, sizeof info.card - 1);
  info.wait_fd = worker_.wait_fd();
  return info;
}

bool Network::send(uint64_t peer, Bytes packet) {
  if (packet.size() > packet_size_) {
    throw std::length_error("the largest packet has " + std::to_string(packet_size_) +
                            " bytes, and this one has " + std::to_string(packet.size()));
  }
  if (peers_.send_packet(peers_.usable(peer), packet)) return true;
  peers_.usable(peer);  // It may have been lost just now.
  return false;
}

unsigned Network::poll() noexcept {
  reported_ = 0;
  polling_ = true;
  try {
    for (unsigned round = 0; round < kMostRounds; ++round) {
      const bool busy = worker_.progress();
      responder_.answer();
      if (peers_.has_news()) report_losses();
      reported_ += transfers_.advance(events_);
      if (!busy || reported_ != 0) break;
    }
  } catch (const std::exception& failure) {
    report_failure(NABE_NET_NO_PEER, failure.what());
  }
  polling_ = false;
  return reported_;
}

// A peer that closes in good order is lost too, so a loss is news only if it undoes something.
void Network::report_losses() {
  for (const Peer* peer : peers_.take_news()) {
    if (transfers_.abandon(*peer) || peer->unsent_packets != 0) {
      report_failure(peer->index, peer->why_lost.c_str());
    }
  }
}

void Network::report_failure(uint64_t peer, const char* why) {
  events_.failed(events_.owner, peer, why);
  ++reported_;
}

bool Network::may_sleep() {
  return !peers_.has_news() && !transfers_.needs_polling() && worker_.may_sleep();
}

}  // namespace nabe::net::ucx
