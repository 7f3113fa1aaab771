#include "core/ops/rma/remote_operations.h"

#include <bit>

namespace nabe::rma {
namespace {

// Travels with a request, and comes back with its answer.
struct Stub {
  uint32_t number;  // among the pending operations
  uint16_t endpoint;
  Service service;
  uint8_t spare;
};

// Calls send(offset, run, immediate) for each piece. Only the first may be refused.
template <class Send>
bool in_pieces(const void* remote, size_t size, bool immediate, Send&& send) {
  for (size_t at = 0; at < size; at += kMostPerOperation, immediate = false) {
    const size_t piece = std::min(size - at, kMostPerOperation);
    const FullRun run = {.run = {reinterpret_cast<uintptr_t>(remote) + at, 0, piece, 1}};
    if (!send(at, run, immediate)) return false;
  }
  return true;
}

}  // namespace

bool RemoteOperations::ask(const Target& target, Body request, RemoteOperation operation,
                           const Reason& reason, bool immediate) {
  const Rank rank = target.peer._job_rank;
  const size_t answer_size = operation.answer_size + sizeof kServed;
  Counter& done = *operation.done;
  ++done;
  const Service service = operation.service;
  const Stub stub = {
      pending_.add({std::move(operation), rank, size_of(request) + answer_size, reason.call}),
      static_cast<uint16_t>(target.endpoint), service, 0};
  Transport& transport = transports_.to(target.peer);
  const bool sent = engine_.with_room(reason, immediate, [&] {
    return transport.try_ask(target.peer, std::bit_cast<uint64_t>(stub), request, answer_size);
  });
  if (!sent) {
    pending_.remove(stub.number, rank);
    --done;
  }
  return sent;
}

bool RemoteOperations::write(const Target& target, void* to, Bytes data, Counter& done,
                             const Reason& reason, bool immediate) {
  return in_pieces(to, data.size(), immediate, [&](size_t at, const FullRun& full, bool at_once) {
    return ask(
        target,
        {data.subspan(at, full.run.size), bytes_of(full), bytes_of(uint64_t{sizeof(FullRun)})},
        {Service::kScatter, 0, &done}, reason, at_once);
  });
}

bool RemoteOperations::read(const Target& target, const void* from, std::span<std::byte> data,
                            Counter& done, const Reason& reason, bool immediate) {
  return in_pieces(from, data.size(), immediate, [&](size_t at, const FullRun& full, bool at_once) {
    const auto take = [out = &data[at]](Bytes answer) { store(out, answer); };
    return ask(target, {bytes_of(full)}, {Service::kGather, full.run.size, &done, take}, reason,
               at_once);
  });
}

bool RemoteOperations::serve(Rank source, uint64_t tag, Bytes request,
                             std::vector<std::byte>& answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  // An unmap names the sender's endpoint, and this rank may be changing its own of that number.
  if (stub.service == Service::kUnmap) {
    devices_.segments.remove(source, stub.endpoint);
    answer.push_back(kServed);
    return true;
  }
  const SegmentView segment = directory_.segment(directory_.me(), stub.endpoint);
  const std::optional<bool> served =
      segment.on_device() ? serve_device(source, tag, stub.endpoint, stub.service, request, answer)
                          : rma::serve(stub.service, request, segment, answer);
  if (served) answer.push_back(*served ? kServed : std::byte{0});
  return served.has_value();
}

size_t RemoteOperations::take_answer(Rank source, uint64_t tag, Bytes answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  const std::optional<PendingOperations::Entry> asked = pending_.remove(stub.number, source);
  if (!asked) fail(nullptr, "rank %u answered a request that it was not sent", source);
  const RemoteOperation& operation = asked->operation;
  if (answer.size() != operation.answer_size + 1 || answer.back() != kServed) {
    fail(asked->call, "endpoint %u of rank %u no longer has the segment that it published",
         stub.endpoint, source);
  }
  if (operation.take) operation.take(answer.first(operation.answer_size));
  lower(operation.done);
  return asked->size;
}

// A rank that leaves in good order goes on serving, but not one whose process has ended.
bool RemoteOperations::audit(Scope /*scope*/) {
  if (!hangs_.any_has_left()) return false;
  bool moved = false;
  for (const auto& [rank, call] : pending_.awaited()) {
    Transport& transport = transports_.to(rank);
    if (!hangs_.has_ended(rank, transport)) continue;
    moved |= transport.poll(Scope::kReplies);
    if (pending_.awaited().contains(rank)) hangs_.give_up(rank, call);
  }
  return moved;
}

}  // namespace nabe::rma
