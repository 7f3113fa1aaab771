#include "net/ucx/remote_keys.h"

#include <cstring>

namespace nabe::net::ucx {
namespace {

// Collectives lend a new window each time, so the cache would grow without end. It may hold this
// many entries, of about 300 bytes each, and a few more for each peer's segments.
constexpr size_t kEntries = 4096, kEntriesForEachPeer = 4;

}  // namespace

std::shared_ptr<RemoteWindow> RemoteKeys::find(Peer& peer, uint64_t key) {
  const Name name(peer.index, key);
  if (const auto found = cache_.find(name); found != cache_.end()) return found->second;
  if (cache_.size() >= kEntries + kEntriesForEachPeer * peers_.size()) {
    std::erase_if(cache_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return cache_[name] = std::make_shared<RemoteWindow>();
}

bool RemoteKeys::answered(RemoteWindow& window, Peer& peer, uint64_t key) {
  if (window.state == RemoteWindow::State::kUnasked &&
      peers_.send(peer, Message::kKeyRequest, Header{.window = key})) {
    window.state = RemoteWindow::State::kAsked;
  }
  return window.state == RemoteWindow::State::kAnswered;
}

void RemoteKeys::hear_answer(Peer& peer, uint64_t key, Bytes answer) {
  const auto found = cache_.find({peer.index, key});
  if (found == cache_.end() || found->second->state != RemoteWindow::State::kAsked) return;
  RemoteWindow& window = *found->second;
  window.state = RemoteWindow::State::kAnswered;
  if (answer.size() <= sizeof window.facts || peer.lost()) return;
  std::memcpy(&window.facts, answer.data(), sizeof window.facts);
  ucp_rkey_h rkey = nullptr;
  if (ucp_ep_rkey_unpack(peer.endpoint, &answer[sizeof window.facts], &rkey) == UCS_OK) {
    window.rkey.reset(rkey);
  }
}

}  // namespace nabe::net::ucx
