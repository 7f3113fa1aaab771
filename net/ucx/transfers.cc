#include "net/ucx/transfers.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "net/ucx/errors.h"

namespace nabe::net::ucx {
namespace {

constexpr size_t kMostTransfers = 1024;
// The rest are kept for other peers.
constexpr unsigned kMostForOnePeer = 512;
// Memory outside a window is locked while the card works on it, and the usual limit is 8 MiB.
constexpr size_t kCardRequestSize = size_t{2} << 20;
constexpr unsigned kCardRequests = 2;
constexpr std::chrono::seconds kBetweenProbes{2};

}  // namespace

Transfers::Transfers(Worker& worker, Peers& peers, const Windows& windows, RemoteKeys& keys)
    : worker_(worker), peers_(peers), windows_(windows), keys_(keys) {
  ucp_context_attr_t facts{};
  facts.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
  check(ucp_context_query(worker.context(), &facts), "ucp_context_query");
  request_size_ = facts.request_size;
}

bool Transfers::start(const TransferOrder& order) {
  const Window* on_device = windows_.on_devices().holding(order.local, order.size);
  if (on_device && !(order.key.origin & kRegistered)) {
    throw std::runtime_error("device memory needs a window that is registered with the card of " +
                             order.peer->name());
  }
  if (order.peer->transfers == kMostForOnePeer) return false;
  if (free_.empty()) {
    if (slots_.size() == kMostTransfers) return false;
    Transfer& added = slots_.emplace_back();
    added.all = this;
    added.name = slots_.size() - 1;
    free_.push_back(&added);
  }
  Transfer& transfer = *free_.back();
  if (order.key.origin & kRegistered) transfer.window = keys_.find(*order.peer, order.key.key);
  free_.pop_back();
  ++order.peer->transfers;
  static_cast<TransferOrder&>(transfer) = order;
  transfer.name += kMostTransfers;
  transfer.device_memory = on_device ? on_device->registration : nullptr;
  transfer.issued = transfer.unanswered = 0;
  transfer.card_failed = transfer.refused = transfer.abandoned = false;
  transfer.state = Transfer::State::kIssuing;
  if (!issue(transfer)) issuing_.push_back(&transfer);
  return true;
}

bool Transfers::issue(Transfer& transfer) {
  if (!transfer.abandoned && !transfer.refused &&
      (transfer.peer->lost() ||
       !(transfer.window ? issue_to_card(transfer) : issue_messages(transfer)))) {
    return false;
  }
  transfer.state = Transfer::State::kIssued;
  review(transfer);
  return true;
}

bool Transfers::issue_messages(Transfer& transfer) {
  Header header{.window = transfer.key.key,
                .offset = transfer.offset,
                .size = transfer.size,
                .transfer = transfer.name};
  if (!transfer.writing) {
    if (!peers_.send(*transfer.peer, Message::kRead, header)) return false;
    transfer.issued = transfer.unanswered = transfer.size;
  }
  while (transfer.issued < transfer.size) {
    header.position = transfer.issued;
    const Bytes piece(transfer.local + transfer.issued,
                      std::min(worker_.piece_size(), transfer.size - transfer.issued));
    if (!peers_.send(*transfer.peer, Message::kWrite, header, piece)) return false;
    transfer.issued += piece.size();
    transfer.unanswered += piece.size();
  }
  return true;
}

bool Transfers::issue_to_card(Transfer& transfer) {
  RemoteWindow& window = *transfer.window;
  if (!keys_.answered(window, *transfer.peer, transfer.key.key)) return false;
  // The target says what is wrong with a transfer that it does not allow.
  if (!window.rkey || !window.facts.allows(transfer.offset, transfer.size, transfer.writing)) {
    transfer.card_failed = true;
    transfer.refused = transfer.needs_card();  // It cannot be asked.
  }
  while (transfer.issued < transfer.size && !transfer.card_failed) {
    if (transfer.requests == kCardRequests) return false;
    std::byte* local = transfer.local + transfer.issued;
    const size_t rest = transfer.size - transfer.issued;
    const size_t size = transfer.device_memory ? device_piece(rest, kCardRequestSize)
                                               : std::min(rest, kCardRequestSize);
    const uint64_t remote = window.facts.base + transfer.offset + transfer.issued;
    transfer.issued += size;
    ++transfer.requests;
    request<&Transfers::request_ended>(transfer, [&](ucp_request_param_t& parameters) {
      if (transfer.device_memory) {
        parameters.memh = transfer.device_memory;
        parameters.memory_type = UCS_MEMORY_TYPE_CUDA;
        // UCX's short path copies the source with the CPU, and does not look at the type.
        parameters.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
      } else {
        parameters.memh = windows_.registration_of(local, size);
        parameters.memory_type = UCS_MEMORY_TYPE_HOST;
      }
      parameters.op_attr_mask |=
          UCP_OP_ATTR_FIELD_MEMORY_TYPE | (parameters.memh ? UCP_OP_ATTR_FIELD_MEMH : 0);
      ucp_ep_h endpoint = transfer.peer->endpoint;
      return transfer.writing
                 ? ucp_put_nbx(endpoint, local, size, remote, window.rkey.get(), &parameters)
                 : ucp_get_nbx(endpoint, local, size, remote, window.rkey.get(), &parameters);
    });
  }
  // A put completes when its source is free; only a flush tells that it has landed.
  if (transfer.writing && transfer.issued != 0) {
    ++transfer.requests;
    unflushed_.push_back(&transfer);
  }
  return true;
}

// One flush covers all the writes to a peer since the last.
void Transfers::flush_writes() {
  std::ranges::sort(unflushed_, {}, &Transfer::peer);
  Transfer* chain = nullptr;
  for (size_t at = 0; at < unflushed_.size(); ++at) {
    Transfer& write = *unflushed_[at];
    write.next_in_flush = std::exchange(chain, &write);
    if (at + 1 < unflushed_.size() && unflushed_[at + 1]->peer == write.peer) continue;
    chain = nullptr;
    request<&Transfers::flush_ended>(write, [&](ucp_request_param_t& parameters) {
      return write.peer->lost() ? UCS_STATUS_PTR(UCS_ERR_CANCELED)
                                : ucp_ep_flush_nbx(write.peer->endpoint, &parameters);
    });
  }
  unflushed_.clear();
}

template <auto kEnded, class Post>
void Transfers::request(Transfer& transfer, Post post) {
  if (free_requests_.empty()) {
    requests_.push_back(std::make_unique<std::byte[]>(request_size_));
    free_requests_.push_back(requests_.back().get() + request_size_);
  }
  ucp_request_param_t parameters{};
  parameters.op_attr_mask =
      UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  parameters.request = free_requests_.back();
  free_requests_.pop_back();
  parameters.user_data = &transfer;
  parameters.cb.send = [](void* ended, ucs_status_t status, void* owner) {
    auto* first = static_cast<Transfer*>(owner);
    first->all->free_requests_.push_back(ended);
    (first->all->*kEnded)(*first, status);
  };
  worker_.stir();
  const ucs_status_ptr_t result = post(parameters);
  if (!UCS_PTR_IS_PTR(result)) {
    parameters.cb.send(parameters.request, UCS_PTR_STATUS(result), &transfer);
  }
}

void Transfers::request_ended(Transfer& transfer, ucs_status_t status) {
  --transfer.requests;
  transfer.card_failed |= status != UCS_OK;
  review(transfer);
}

void Transfers::flush_ended(Transfer& first, ucs_status_t status) {
  if (status != UCS_OK) peers_.lose(*first.peer, status);
  for (Transfer* write = &first; write; write = write->next_in_flush) request_ended(*write, status);
}

void Transfers::review(Transfer& transfer) {
  if (transfer.state != Transfer::State::kIssued || transfer.requests != 0 ||
      (transfer.unanswered != 0 && !transfer.abandoned)) {
    return;
  }
  transfer.state = Transfer::State::kEnded;
  ended_.push_back(&transfer);
}

Transfers::Transfer* Transfers::find(const Peer& target, uint64_t name) {
  if (name % kMostTransfers >= slots_.size()) return nullptr;
  Transfer& transfer = slots_[name % kMostTransfers];
  return transfer.name == name && transfer.peer == &target && !target.lost() ? &transfer : nullptr;
}

void Transfers::hear_receipts(Peer& target, Bytes receipts) {
  for (Receipt receipt; receipts.size() >= sizeof receipt;
       receipts = receipts.subspan(sizeof receipt)) {
    std::memcpy(&receipt, receipts.data(), sizeof receipt);
    Transfer* transfer = find(target, receipt.transfer);
    if (!transfer || receipt.bytes > transfer->unanswered) continue;
    transfer->unanswered -= receipt.bytes;
    transfer->refused |= receipt.refused;
    review(*transfer);
  }
}

void Transfers::hear_piece(Peer& target, const Header& header, Bytes piece) {
  Transfer* read = find(target, header.transfer);
  if (!read || read->writing || piece.size() > read->unanswered ||
      header.position > read->size - piece.size()) {
    return;
  }
  std::ranges::copy(piece, read->local + header.position);
  read->unanswered -= piece.size();
  review(*read);
}

unsigned Transfers::advance(const nabe_net_events& events) {
  unsigned reported = 0;
  for (Transfer* transfer : ended_) reported += conclude(*transfer, events);
  ended_.clear();
  std::erase_if(issuing_, [&](Transfer* transfer) { return issue(*transfer); });
  if (!unflushed_.empty()) flush_writes();
  if (worker_.on_card() && free_.size() != slots_.size()) probe_silent_peers();
  return reported;
}

bool Transfers::Transfer::awaits_message() const {
  if (state == State::kFree || state == State::kEnded) return false;
  return window ? window->state != RemoteWindow::State::kAnswered : unanswered != 0;
}

// A card notices that a peer has died only when it sends to it.
void Transfers::probe_silent_peers() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_probe_) return;
  next_probe_ = now + kBetweenProbes;
  std::set<Peer*> awaited;
  for (const Transfer& transfer : slots_) {
    if (transfer.awaits_message()) awaited.insert(transfer.peer);
  }
  for (Peer* peer : awaited) {
    if (peer->copies == 0) peers_.send(*peer, Message::kReceipts, Header{});
  }
}

bool Transfers::needs_polling() const {
  return !ended_.empty() || !unflushed_.empty() ||
         (worker_.on_card() && free_.size() != slots_.size() &&
          std::ranges::any_of(slots_, &Transfer::awaits_message));
}

bool Transfers::start_again(Transfer& transfer) {
  if (!transfer.needs_card()) {
    transfer.window.reset();
  } else if (transfer.writing && !transfer.device_memory && transfer.copy.empty()) {
    // UCX may be unable to register read-only pages.
    transfer.copy.assign(transfer.local, transfer.local + transfer.size);
    transfer.local = transfer.copy.data();
  } else {
    return false;
  }
  transfer.card_failed = false;
  transfer.issued = 0;
  transfer.state = Transfer::State::kIssuing;
  issuing_.push_back(&transfer);
  return true;
}

unsigned Transfers::conclude(Transfer& transfer, const nabe_net_events& events) {
  if (transfer.card_failed && !transfer.abandoned && !transfer.refused && start_again(transfer)) {
    return 0;
  }
  transfer.window.reset();
  transfer.copy = std::vector<std::byte>();
  transfer.state = Transfer::State::kFree;
  free_.push_back(&transfer);
  --transfer.peer->transfers;
  if (transfer.abandoned) return 0;
  if (transfer.refused || transfer.card_failed) {
    const std::string what = std::string(transfer.writing ? "a write" : "a read") + " of " +
                             std::to_string(transfer.size) + " bytes at offset " +
                             std::to_string(transfer.offset);
    const std::string why =
        transfer.refused ? transfer.peer->name() + " refused " + what + ": no window allows it"
                         : "the card failed " + what + " of " + transfer.peer->name() +
                               ", and device memory has no other way";
    events.failed(events.owner, transfer.peer->index, why.c_str());
  } else {
    events.completed(events.owner, transfer.cookie);
  }
  return 1;
}

bool Transfers::abandon(const Peer& peer) {
  bool any = false;
  for (Transfer& transfer : slots_) {
    const bool succeeded = transfer.state == Transfer::State::kEnded && !transfer.card_failed;
    if (transfer.peer != &peer || transfer.state == Transfer::State::kFree || succeeded) continue;
    any = transfer.abandoned = true;
    review(transfer);
  }
  return any;
}

void Transfers::close() {
  for (Transfer& transfer : slots_) transfer.window.reset();
  keys_.clear();
}

}  // namespace nabe::net::ucx
