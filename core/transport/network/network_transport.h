// The transport between neighborhoods, over a network plugin. One lock guards it. Any thread may
// move the network, but only a thread that polls the engine runs a handler.
#pragma once

#include <deque>
#include <mutex>

#include "core/health/inquiry.h"
#include "core/transport/network/plugin.h"

namespace nabe::network {

class NetworkTransport final : public Transport, public Rdma {
 public:
  // Collective. Throws.
  NetworkTransport(Job& job, const LocalCpus& local, Engine& engine, Receiver& receiver);

  const Plugin& plugin() const { return plugin_; }

  bool try_send(const Peer& peer, Channel channel, const am::Frame& frame,
                IfFull /*if_full*/) override {
    return try_record(peer._job_rank, class_of(channel), frame.tag.bits(),
                      {frame.payload, frame.landing, std::as_bytes(frame.words)}, frame.size());
  }
  bool try_reserve(const Peer& peer, Channel channel, size_t /*size*/, IfFull /*if_full*/,
                   std::byte*& /*body*/) override {
    return !is_held_up_by_peer(peer, channel);
  }
  bool is_held_up_by_peer(const Peer& peer, Channel channel) override;
  bool try_ask(const Peer& peer, uint64_t tag, Body request, size_t answer_size) override {
    return try_record(peer._job_rank, Class::kService, tag, request,
                      size_of(request) + answer_size);
  }
  void post(Rank rank, Body message) override {
    send_at_once(rank, Class::kCollective, 0, message);
  }
  Window expose(std::span<std::byte> memory, bool writable, std::optional<int> device) override;
  Rdma* rdma_for(const nabe_net_key& key) override { return is_exposed(key) ? this : nullptr; }

  bool try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer) override;
  bool try_read(const Place& place, std::span<std::byte> to,
                std::unique_ptr<Transfer>& transfer) override;
  bool in_burst(Rank rank) override;
  void answer(Rank rank, uint64_t tag, Body body) override {
    send_at_once(rank, Class::kAnswer, tag, body);
  }
  void withdraw(nabe_net_window* window) override;

  std::optional<uint64_t> inquire(Rank rank, uint32_t address) override;
  bool has_drained(Rank rank) override;

  // Received messages that wait for a handler.
  uint64_t queued() const { return arrivals_[0].messages + arrivals_[1].messages; }

  // For the end of the process. Another thread that uses the transport after this never returns.
  void close();
  void stop_thread() { thread_ = {}; }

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
  // network_transport.cc
  bool try_record(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes);
  void send_at_once(Rank rank, Class kind, uint64_t tag, Body body);
  template <class Start>
  bool try_transfer(Rank rank, std::unique_ptr<Transfer>& transfer, Start start);
  void note_work_started();
  bool due();
  // receive.cc
  static nabe_net_events events_for(NetworkTransport* transport);
  void receive(Bytes bytes);
  bool pump();
  bool unpack(const Packet& parcel);
  void complete(std::unique_ptr<Transfer> transfer);
  bool deliver(pshm::Channel channel);
  // inquiry.cc
  void answer_inquiry(Rank source, uint32_t address);
  void take_presence(Rank source, uint32_t address, Bytes answer);
  // network_thread.cc
  void run_thread(const std::stop_token& stop);
  void wake_thread();

  std::timed_mutex mutex_;
  const Job& job_;
  Engine& engine_;
  Receiver& receiver_;
  Expectations expected_;
  Plugin plugin_;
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

}  // namespace nabe::network
