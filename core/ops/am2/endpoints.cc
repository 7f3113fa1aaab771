// A message is checked against its endpoint before any of it is used. It then runs its handler,
// waits in the endpoint's pool, or goes back to its sender.
#include "core/ops/am2/endpoints.h"

namespace nabe::am2 {
namespace {

using enum Objection;

// A bundle that is never polled must not use up the memory, nor hold up the others.
constexpr size_t kMostPooled = size_t{64} << 20;

size_t tail_bytes(am::Tag tag) { return sizeof(Envelope) + tag.args() * sizeof(am::Arg); }
const std::byte* bytes_at(const Envelope* envelope) {
  return reinterpret_cast<const std::byte*>(envelope);
}
size_t pool_bytes(const Endpoint::Held& held) { return sizeof held + held.body.size(); }

[[gnu::always_inline]] inline void run(Token& token, void* data, size_t size) {
  const Envelope& envelope = *token.envelope;
  token.endpoint->traffic[!token.on_request_channel()][envelope.category].received += 1;
  am::Handlers::invoke(token.endpoint->handlers[envelope.handler], envelope.category == kShort,
                       token.core.tag.args(), &token, data, size, bytes_at(&envelope + 1));
}

// A reply needs no tag, as it was asked for.
[[gnu::always_inline]] inline Objection objection_to(const Token& token) {
  const Endpoint* ep = token.endpoint;
  const Envelope& envelope = *token.envelope;
  if (!ep) return kEndpoint;
  if (ep->tag == kNoTag ||
      (token.on_request_channel() && ep->tag != envelope.route.tag && ep->tag != kAnyTag))
    return kTag;
  return envelope.handler != 0 && ep->handlers[envelope.handler] ? kNone : kHandler;
}

Objection objection_to_range(const SegmentView& segment, uint64_t offset, size_t size) {
  if (size == 0) return kNone;
  if (offset >= segment.size || segment.base + offset == 0) return kOffset;
  return size <= segment.size - offset ? kNone : kLength;
}

}  // namespace

// Ids go round, so that a freed endpoint's name is not soon another's.
bool Endpoints::add(Endpoint& endpoint, Bundle& bundle) {
  for (size_t tried = 0; tried <= UINT16_MAX; ++tried) {
    ++last_id_;
    if (last_id_ == 0 || find(last_id_)) continue;
    if (last_id_ >= by_id_.size()) by_id_.resize(last_id_ + 1);
    by_id_[endpoint.id = last_id_] = bundle.endpoints.emplace_back(&endpoint);
    endpoint.bundle = &bundle;
    return true;
  }
  return false;
}

void Endpoints::remove(Endpoint& endpoint) {
  std::erase(endpoint.bundle->endpoints, &endpoint);
  by_id_[endpoint.id] = nullptr;
  pooled_ -= endpoint.pool.size();
}

void Endpoints::arrive(const am::Token& core, std::byte* body, size_t size) {
  if (size < sizeof(Envelope)) [[unlikely]]
    return;
  size -= sizeof(Envelope);
  const auto* envelope = reinterpret_cast<const Envelope*>(body + size);
  const bool is_request = core.tag.traits() & am::kRequest;
  Token token = {{core.tag},
                 find(is_request ? envelope->route.responder : envelope->route.requester),
                 envelope};
  if (envelope->category >= kTransfer || token.returned() || objection_to(token) != kNone ||
      token.endpoint->bundle != served) [[unlikely]] {
    return arrive_slowly(token, body, size);
  }
  run(token, body, size);
}

// Transfers, returned messages, those that must wait, and mistakes.
[[gnu::noinline]] void Endpoints::arrive_slowly(Token& token, std::byte* data, size_t size) {
  const Envelope& envelope = *token.envelope;
  Endpoint* ep = token.endpoint;
  if (envelope.category > kTransfer || envelope.objection > kCongestion) return;
  if (token.returned()) {
    if (ep) ep->bundle == served ? ep->on_returned(token) : hold(token, data, size, false);
    return;
  }
  const bool transfer = envelope.category == kTransfer;
  if (size < offset_bytes(envelope.category)) return;
  size -= offset_bytes(envelope.category);
  const uint64_t offset = transfer ? load<uint64_t>(data + size) : 0;
  Objection objection = objection_to(token);
  if (objection == kNone && transfer) objection = objection_to_range(ep->segment, offset, size);
  if (objection == kNone && ep->bundle != served && ep->pool_bytes >= kMostPooled)
    objection = kCongestion;
  if (objection != kNone) return return_to_sender(token, objection);
  if (transfer) {
    auto* landing = reinterpret_cast<std::byte*>(ep->segment.base + offset);
    std::copy_n(std::exchange(data, landing), size, landing);
  }
  ep->bundle == served ? run(token, data, size) : hold(token, data, size, transfer);
}

void Endpoints::hold(const Token& token, std::byte* data, size_t size, bool landed) {
  const std::byte* tail = bytes_at(token.envelope);
  Endpoint& ep = *token.endpoint;
  ep.pool.push_back({token.core.tag,
                     {landed ? tail : data, tail + tail_bytes(token.core.tag)},
                     landed ? data : nullptr,
                     size});
  ep.pool_bytes += pool_bytes(ep.pool.back());
  ++pooled_;
}

void Endpoints::empty_pools(const Bundle& bundle) {
  // A handler may add an endpoint to the bundle, or move one away.
  for (size_t i = 0; i < bundle.endpoints.size(); ++i) {
    for (Endpoint* ep = bundle.endpoints[i]; !ep->pool.empty();) {
      Endpoint::Held held = std::move(ep->pool.front());
      ep->pool.pop_front();
      ep->pool_bytes -= pool_bytes(held);
      --pooled_;
      const std::byte* tail = &held.body[held.body.size() - tail_bytes(held.tag)];
      Token token = {{held.tag}, ep, reinterpret_cast<const Envelope*>(tail)};
      const HandlerScope scope(token.on_request_channel() ? Channel::kRequest : Channel::kReply);
      token.returned() ? ep->on_returned(token)
                       : run(token, held.landed ? held.landed : held.body.data(), held.size);
    }
  }
}

// Only the envelope and the arguments go back.
void Endpoints::return_to_sender(const Token& token, Objection objection) {
  const am::Tag tag = token.core.tag;
  std::vector body(bytes_at(token.envelope), bytes_at(token.envelope) + tail_bytes(tag));
  reinterpret_cast<Envelope*>(body.data())->objection = objection;
  const auto attempt = [this, tag, body](Channel channel, bool immediate) {
    return messenger_.send(channel, directory_.peer(tag.source()),
                           {am::kAm2Handler, am::kMedium, tag.args(), {}, body.data(), body.size()},
                           {"AM_Poll", immediate});
  };
  if (token.on_request_channel()) {
    attempt(Channel::kReply, false);
  } else {
    deferred_.add(
        [attempt] { return attempt(Channel::kRequest, true); });  // a reply handler may not send
  }
}

}  // namespace nabe::am2
