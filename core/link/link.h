// This rank's way to other neighborhoods: active messages, services, and reads and writes.
// Any thread may move the network, but only a thread that polls the engine runs a handler.
// No call here waits: one that finds no room returns false.
#pragma once

#include <deque>
#include <mutex>

#include "core/event/event.h"
#include "core/link/sender.h"

namespace nabe::link {

// Takes the records that need no handler. Called with the link's lock held, on any thread.
struct Receiver {
  // Returns false if the answer will follow, through Link::send_answer().
  bool (*serve)(Rank source, uint64_t tag, Bytes request, std::vector<std::byte>& answer);
  // Returns what the request was charged.
  uint32_t (*answered)(Rank source, uint64_t tag, Bytes answer);
  void (*message)(Rank source, Bytes message);
  // Answers an inquiry: how many collectives this rank has begun on the team with that address.
  uint64_t (*collectives_begun)(uint32_t address);
};

// Where in a peer's memory.
struct Place {
  Rank rank;
  nabe_net_key key;
  uint64_t offset;
};

struct Transfer {
  Counter* done = nullptr;  // each is raised if the transfer is accepted
  Counter* local = nullptr;
  std::vector<std::byte> copy;  // a write's source, if the program's could not be kept
  // An active message to send once the data has landed.
  Rank rank = kNoRank;
  Class kind = Class::kRequest;
  uint64_t tag = 0;
  std::vector<std::byte> message;
};

class Link final : public Source {
 public:
  // Collective. Throws.
  Link(Job& job, const LocalCpus& local, const Receiver& receiver);

  const Network& network() const { return network_; }

  bool has_room(Rank rank, Class kind);
  // A service counts `charge` against its window, and a message its own size.
  bool try_send(Rank rank, Class kind, uint64_t tag, Body body, uint32_t charge = 0);
  void send_letter(Rank rank, Body body) { send_at_once(rank, Class::kCollective, 0, body); }
  void send_answer(Rank rank, uint64_t tag, Body body) {
    send_at_once(rank, Class::kAnswer, tag, body);
  }
  // Whether a small transfer should share a packet, because more are likely to follow.
  bool in_burst(Rank rank);
  bool try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer);
  bool try_read(const Place& place, std::span<std::byte> to, std::unique_ptr<Transfer>& transfer);

  // On failure it gives null and kUnexposed.
  nabe_net_window* expose(std::span<std::byte> memory, bool writable, nabe_net_key& key,
                          std::string* why_not = nullptr);
  // Likewise, for memory on the thread's current device.
  nabe_net_window* expose_device(int number, std::span<std::byte> memory, nabe_net_key& key,
                                 std::string& why_not);
  void withdraw(nabe_net_window* window);

  // Nothing, until the rank has said that it has left the job and all that it sent has arrived;
  // then what Receiver::collectives_begun gave there. Each call may ask it again.
  std::optional<uint64_t> inquire(Rank rank, uint32_t address);
  // For a rank on this host whose process has ended: whether its last packets have had time to
  // come.
  bool has_drained(Rank rank);

  // Received messages that wait for a handler.
  uint64_t queued() const { return arrivals_[0].messages + arrivals_[1].messages; }

  // For the end of the process. Another thread that uses the link after this never returns.
  void close();

  bool poll(Scope scope) override;
  bool deliver_received(Scope scope) override;
  void resting(bool to_sleep) override;

 private:
  using Lock = std::unique_lock<std::timed_mutex>;

  // Polls after any traffic before the network counts as quiet.
  static constexpr uint32_t kHeat = 256;

  struct alignas(kAlignment) Aligned {
    std::array<std::byte, kAlignment> bytes;
  };
  struct Packet {
    Packet(Rank from, size_t bytes);
    std::byte* data() const { return reinterpret_cast<std::byte*>(packet.get()); }
    // With only the records of one class, which have `bytes` in all.
    Packet only(Class kind, size_t bytes) const;

    Rank source;
    size_t size;
    std::shared_ptr<Aligned[]> packet;
  };
  struct Arrivals {
    std::deque<Packet> packets;
    std::atomic<uint64_t> messages = 0;
    pshm::BiasedLock guard;
  };
  struct Inquiry {
    Clock::time_point next;                    // the end of time while one is unanswered
    std::map<uint32_t, uint64_t> begun;        // by address, once the rank has left
    std::optional<Clock::time_point> drained;  // once its process has ended
  };

  // link.cc
  void send_at_once(Rank rank, Class kind, uint64_t tag, Body body);
  template <class Start>
  bool try_transfer(Rank rank, std::unique_ptr<Transfer>& transfer, Start start);
  void note_work_started();
  bool due();
  // receive.cc
  static nabe_net_events events_for(Link* link);
  void receive(Bytes bytes);
  bool pump();
  bool unpack(const Packet& parcel);
  void complete(std::unique_ptr<Transfer> transfer);
  bool deliver(pshm::Channel channel);
  // inquiry.cc
  void answer_inquiry(Rank source, uint32_t address);
  void take_presence(Rank source, uint32_t address, Bytes answer);
  // network thread.cc
  void keep(const std::stop_token& stop);
  void wake_thread();

  std::timed_mutex mutex_;
  Receiver receiver_;
  Expectations expected_;
  Network network_;
  Sender sender_;
  Reassembly reassembly_;
  std::array<Arrivals, pshm::kChannels> arrivals_;
  std::vector<Packet> received_;
  std::vector<std::unique_ptr<Transfer>> completed_;
  std::vector<std::byte> answer_;
  std::map<Rank, Inquiry> inquiries_;
  bool transfer_refused_ = false;  // by the plugin, which does not say when it has room again

  // Hints, read without the lock.
  Observed<uint32_t> heat_;
  Observed<uint32_t> countdown_;  // when it is quiet, polls until the next look
  Observed<uint32_t> skipped_;
  Observed<uint64_t> local_work_;

  bool appended_ = false;             // since the program's last poll
  std::atomic<bool> polled_ = false;  // by the program, since the network thread's last look
  std::atomic<bool> parked_ = false;  // the network thread is asleep on the network's descriptor
  pshm::Descriptor thread_bell_;
  std::jthread thread_;  // last, so that it ends first
};

// Null in a job of one neighborhood.
inline constinit Link* the_link = nullptr;

}  // namespace nabe::link
