#include "core/rma/service.h"

#include <bit>

#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "core/rma/device_servers.h"
#include "core/rma/neighbour_services.h"
#include "core/rma/pending_operations.h"

namespace nabe::rma {
namespace {

// Travels with a request, and comes back with its answer.
struct Stub {
  uint32_t ticket;
  uint16_t endpoint;
  Service service;
  uint8_t spare;
};

// An answer's last byte.
constexpr std::byte kServed{1};

// It is wanted once `neighbours` is open.
struct Services final : Source {
  bool poll(Scope /*scope*/) override { return neighbours.load()->poll(); }
  void resting(bool /*to_sleep*/) override { neighbours.load()->hurry(); }

  // A rank that leaves in good order goes on serving, but not one whose process has ended.
  bool audit(Scope scope) override {
    if (!departures::any()) return false;
    bool moved = false;
    for (const auto& [rank, call] : tickets.debtors()) {
      if (!departures::has_ended(rank)) continue;
      if (neighbours) moved |= poll(scope);
      if (tickets.debtors().contains(rank)) departures::give_up(rank, call);
    }
    return moved;
  }

  link::Receiver receiver = {};
  PendingOperations tickets;
  std::atomic<NeighbourServices*> neighbours = nullptr;
};

Services* services = nullptr;

bool serve_request(Rank source, uint64_t tag, Bytes request, std::vector<std::byte>& answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  const SegmentView segment = directory.segment(directory.me(), stub.endpoint);
  bool served = false;
  if (segment.on_device() || stub.service == Service::kUnmap) [[unlikely]] {
    const Outcome outcome = serve_device(source, stub.endpoint, stub.service, request, answer, [=] {
      link::the_link->send_answer(source, tag, {bytes_of(kServed)});
    });
    if (outcome == Outcome::kStarted) return false;
    served = outcome == Outcome::kServed;
  } else {
    served = serve(stub.service, request, segment, answer);
  }
  answer.push_back(served ? kServed : std::byte{0});
  return true;
}

uint32_t take_answer(Rank source, uint64_t tag, Bytes answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  const std::optional<PendingOperations::Ticket> ticket =
      services->tickets.redeem(stub.ticket, source);
  if (!ticket) fail(nullptr, "rank %u answered a request that it was not sent", source);
  const RemoteOperation& operation = ticket->operation;
  if (answer.size() != operation.answer_size + 1 || answer.back() != kServed) {
    fail(ticket->call, "endpoint %u of rank %u no longer has the segment that it published",
         stub.endpoint, source);
  }
  if (operation.take) operation.take(answer.first(operation.answer_size));
  operation.done->fetch_sub(1, std::memory_order_release);
  return ticket->charge;
}

// Calls send(offset, run, immediate) for each piece. Only the first may be refused.
template <class Send>
bool in_pieces(const void* remote, size_t size, bool immediate, Send&& send) {
  for (size_t at = 0; at < size; at += kMostPerOperation, immediate = false) {
    const Run run = {reinterpret_cast<uintptr_t>(remote) + at, 0,
                     std::min(size - at, kMostPerOperation), 1};
    if (!send(at, run, immediate)) return false;
  }
  return true;
}

}  // namespace

bool ask(const Target& target, link::Body request, RemoteOperation operation, const Reason& reason,
         bool immediate) {
  const Rank rank = target.peer._job_rank;
  const size_t answer_size = operation.answer_size;
  size_t size = answer_size;
  for (const Bytes part : request) size += part.size();
  const auto charge = static_cast<uint32_t>(link::record_bytes(size));
  Counter& done = *operation.done;
  ++done;
  const Service service = operation.service;
  const Stub stub = {services->tickets.issue({std::move(operation), rank, charge, reason.call}),
                     static_cast<uint16_t>(target.endpoint), service, 0};
  const auto tag = std::bit_cast<uint64_t>(stub);
  const bool sent = am::with_room(reason, immediate, [&] {
    return is_neighbour(target.peer)
               ? services->neighbours.load()->try_ask(target.peer, tag, request, answer_size + 1)
               : link::the_link->try_send(rank, link::Class::kService, tag, request, charge);
  });
  if (!sent) {
    services->tickets.redeem(stub.ticket, rank);
    --done;
  }
  return sent;
}

bool ask_to_write(const Target& target, void* to, Bytes data, Counter& done, const Reason& reason,
                  bool immediate) {
  return in_pieces(to, data.size(), immediate, [&](size_t at, const Run& run, bool at_once) {
    return ask(
        target,
        {data.subspan(at, run.size), bytes_of(FullRun(run)), bytes_of(uint64_t{sizeof(FullRun)})},
        {Service::kScatter, 0, &done}, reason, at_once);
  });
}

bool ask_to_read(const Target& target, const void* from, std::span<std::byte> data, Counter& done,
                 const Reason& reason, bool immediate) {
  return in_pieces(from, data.size(), immediate, [&](size_t at, const Run& run, bool at_once) {
    const auto take = [out = &data[at]](Bytes answer) { store(out, answer); };
    return ask(target, {bytes_of(FullRun(run))}, {Service::kGather, run.size, &done, take}, reason,
               at_once);
  });
}

void open_services(link::Receiver& receiver) {
  receiver.serve = serve_request;
  receiver.answered = take_answer;
  services = &per_job<Services>();
  services->receiver = receiver;
  engine.attach(Engine::kServices, *services);
}

void open_neighbour_services() {
  if (services->neighbours) return;
  services->neighbours = new NeighbourServices(services->receiver);
  when_job_is_left([] { delete services->neighbours.exchange(nullptr); });
  engine.want(Engine::kServices, true);
}

void serve_neighbours() {
  open_neighbour_services();
  services->neighbours.load()->start_serving();
}

}  // namespace nabe::rma
