// The origin's side of writes and reads. A transfer goes through the card where its window is
// registered, and otherwise, or if UCX cannot register the local memory, as messages. Device
// memory never goes as messages. A slot is not used again until UCX has let go of it.
#pragma once

#include <chrono>

#include "net/ucx/remote_keys.h"
#include "net/ucx/windows.h"

namespace nabe::net::ucx {

struct TransferOrder {
  bool writing;
  Peer* peer;
  nabe_net_key key;
  uint64_t offset;
  std::byte* local;
  size_t size;
  void* cookie;
};

class Transfers {
 public:
  Transfers(Worker& worker, Peers& peers, const Windows& windows, RemoteKeys& keys);

  // False means "try again".
  bool start(const TransferOrder& order);
  // These two are called from UCX's callbacks.
  void hear_receipts(Peer& target, Bytes receipts);
  void hear_piece(Peer& target, const Header& header, Bytes piece);
  // Issues what can go now, and reports what has ended. Returns how many events that took.
  unsigned advance(const nabe_net_events& events);
  // Whether advance() has something to do that no descriptor will announce.
  bool needs_polling() const;
  // Ends a lost peer's transfers without an event each. Returns whether there were any.
  bool abandon(const Peer& peer);
  // Lets go of the remote keys.
  void close();

 private:
  struct Transfer : TransferOrder {
    enum class State { kFree, kIssuing, kIssued, kEnded };

    bool awaits_message() const;
    bool needs_card() const { return device_memory || (key.origin & kOnDevice); }

    Transfers* all = nullptr;
    uint64_t name = 0;  // its slot, plus a multiple of kMostTransfers that grows with each use
    State state = State::kFree;
    std::shared_ptr<RemoteWindow> window;  // while it goes through the card
    size_t issued = 0, unanswered = 0;     // in bytes
    unsigned requests = 0;                 // UCX's, and a flush that is still to be asked for
    bool card_failed = false, refused = false, abandoned = false;
    ucp_mem_h device_memory = nullptr;  // the local side's registration, if it is on a device
    std::vector<std::byte> copy;        // of a source that the card could not take
    Transfer* next_in_flush = nullptr;
  };

  // Each returns whether all has been issued.
  bool issue(Transfer& transfer);
  bool issue_messages(Transfer& transfer);
  bool issue_to_card(Transfer& transfer);
  void flush_writes();
  void probe_silent_peers();
  // `kEnded` is one of the next two, and may be called before this returns.
  template <auto kEnded, class Post>
  void request(Transfer& transfer, Post post);
  void request_ended(Transfer& transfer, ucs_status_t status);
  void flush_ended(Transfer& first, ucs_status_t status);
  void review(Transfer& transfer);
  Transfer* find(const Peer& target, uint64_t name);
  // After the card has failed it. Returns whether there is another way.
  bool start_again(Transfer& transfer);
  // Reports it, or starts it again.
  unsigned conclude(Transfer& transfer, const nabe_net_events& events);

  Worker& worker_;
  Peers& peers_;
  const Windows& windows_;
  RemoteKeys& keys_;
  std::deque<Transfer> slots_;
  std::vector<Transfer*> free_, issuing_, unflushed_, ended_;
  std::chrono::steady_clock::time_point next_probe_;
  // UCX 1.13 loses a request of its own each time it cannot register memory, so it is given these.
  size_t request_size_;
  std::vector<std::unique_ptr<std::byte[]>> requests_;
  std::vector<void*> free_requests_;
};

}  // namespace nabe::net::ucx
