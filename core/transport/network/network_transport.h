// The transport between neighborhoods, over a network plugin. One thread at a time moves the
// network, and the others leave their work with it instead of waiting. Only a thread that polls the
// engine runs handlers, and several may do so at once.
#pragma once

#include <deque>
#include <mutex>

#include "core/health/inquiry.h"
#include "core/transport/network/arrivals.h"
#include "core/transport/network/endpoint_network.h"
#include "core/transport/network/standby.h"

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
  bool try_reserve(const Peer& peer, Channel channel, size_t size, IfFull if_full,
                   std::byte*& body) override;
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
  EndpointNetwork* rdma_of(uint32_t endpoint) override;
  Window expose_to_own(uint32_t endpoint, std::span<std::byte> memory) override;

  bool try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer) override;
  bool try_read(const Place& place, std::span<std::byte> to,
                std::unique_ptr<Transfer>& transfer) override;
  bool prefers_packets(Rank rank, size_t size) override;
  void answer(Rank rank, uint64_t tag, Body body) override {
    send_at_once(rank, Class::kAnswer, tag, body);
  }
  void withdraw(nabe_net_window* window) override;

  std::optional<uint64_t> inquire(Rank rank, uint32_t address) override;
  bool has_drained(Rank rank) override;

  // Received messages that wait for a handler.
  uint64_t queued() const { return arrivals_[0].messages() + arrivals_[1].messages(); }
  CombiningLock::Counts contention() const { return lock_.counts(); }

  // For the end of the process. Nothing that another thread starts after this is done.
  void close();
  void stop_thread() { thread_ = {}; }

  bool poll(Scope scope) override;
  bool deliver_received(Scope scope) override;
  void resting(bool to_sleep) override;

 private:
  using Lock = std::unique_lock<CombiningLock>;

  // Polls after any traffic before the network counts as quiet.
  static constexpr uint32_t kHeat = 256;

  // send.cc
  bool may_hand_over(Class kind, size_t bytes);
  bool try_record(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes);
  void send_at_once(Rank rank, Class kind, uint64_t tag, Body body);
  bool try_transfer(const Access& access, std::unique_ptr<Transfer>& transfer);
  void charge_for_message(const Transfer& transfer);
  bool flush();
  bool has_backlog() const { return sender_.holds_packets() || !transfers_.empty(); }
  void note_work_started();
  // network_transport.cc
  bool due();
  void note_further_transfer(size_t index);
  bool poll_further(bool all);
  bool further_are_busy() const;
  // receive.cc
  static nabe_net_events events_for(NetworkTransport* transport);
  bool pump();
  void receive(Bytes bytes);
  void complete(std::unique_ptr<Transfer> transfer);
  void unpack(Bytes packet);
  void serve_or_set_aside(Rank source, const RecordHeader& record, Bytes body);
  void serve(Rank source, const RecordHeader& record, Bytes body);
  bool deliver(pshm::Channel channel);
  // inquiry.cc
  void answer_inquiry(Rank source, uint32_t address);
  void take_presence(Rank source, uint32_t address, Bytes answer);
  // network_thread.cc
  bool try_to_listen();
  void run_thread(const std::stop_token& stop);

  CombiningLock lock_;
  const Job& job_;
  Engine& engine_;
  Receiver& receiver_;
  Expectations expected_;
  std::array<Arrivals, pshm::kChannels> arrivals_;
  Plugin plugin_;
  Sender sender_;
  Reassembly reassembly_;
  TransferQueue transfers_{plugin_};
  std::vector<std::pair<Rank, RecordHeader>> set_aside_;  // until the end of this poll
  std::vector<std::byte> bodies_;                         // theirs
  std::vector<std::byte> answer_;
  std::map<Rank, Inquiry> inquiries_;
  bool transfer_refused_ = false;  // by the plugin, which does not say when it has room again
  bool appended_ = false;          // since the program's last poll
  bool answered_ = false;          // in this poll of the plugin

  // These are used without the lock.
  std::array<std::atomic<size_t>, kCreditClasses> handed_over_ = {};  // bytes not yet taken up
  Observed<uint32_t> heat_;
  uint32_t quiet_interval_;
  std::deque<EndpointNetwork> further_;

  Standby standby_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace nabe::network
