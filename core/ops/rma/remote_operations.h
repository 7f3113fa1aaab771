// Asks a rank to read, write or apply an atomic to its own segment, where that cannot be reached
// directly. The rank does so whether or not its program polls, and runs no handler for it.
#pragma once

#include "core/ops/device/devices.h"
#include "core/ops/rma/pending_operations.h"

namespace nabe {

struct SendOptions {
  const char* call;
  bool immediate = false;
  Counter* local = nullptr;  // without it, a payload may be reused on return
};

namespace rma {

// A larger read or write takes several operations, and all but the first may wait for room.
inline constexpr size_t kMostPerOperation = kMaxService - sizeof(FullRun) - sizeof(uint64_t);

class RemoteOperations final : public Source {
 public:
  RemoteOperations(const HangDetector& hangs, const Directory& directory, Engine& engine,
                   Transports& transports, device::Devices& devices)
      : hangs_(hangs),
        directory_(directory),
        engine_(engine),
        transports_(transports),
        devices_(devices) {
    engine.attach(Engine::kOperations, *this);
  }

  // Each returns false only if it was immediate and found no room. What it sends may be reused on
  // return.
  bool ask(const Target& target, Body request, RemoteOperation operation, const Reason& reason,
           bool immediate);
  bool ask(const Target& target, Body request, RemoteOperation operation,
           const SendOptions& options) {
    return ask(target, request, std::move(operation), {options.call, target.peer._job_rank},
               options.immediate);
  }
  bool write(const Target& target, void* to, Bytes data, Counter& done, const Reason& reason,
             bool immediate);
  bool read(const Target& target, const void* from, std::span<std::byte> data, Counter& done,
            const Reason& reason, bool immediate);

  // As in Receiver.
  bool serve(Rank source, uint64_t tag, Bytes request, std::vector<std::byte>& answer);
  size_t take_answer(Rank source, uint64_t tag, Bytes answer);
  bool audit(Scope scope) override;

 private:
  // An answer's last byte.
  static constexpr std::byte kServed{1};

  // Whether it has served the request; nothing if it has only started, and will answer by itself.
  std::optional<bool> serve_device(Rank source, uint64_t tag, uint32_t endpoint, Service service,
                                   Bytes request, std::vector<std::byte>& answer);

  const HangDetector& hangs_;
  const Directory& directory_;
  Engine& engine_;
  Transports& transports_;
  device::Devices& devices_;
  PendingOperations pending_;
};

// Starts a write to a place, or a read from it, unless the card has no room.
inline bool try_card(Rdma& card, bool writes, const Place& place, std::span<std::byte> local,
                     const Completion& completion) {
  auto transfer = std::make_unique<Transfer>(Transfer{completion.done, completion.local});
  return writes ? card.try_write(place, local, transfer) : card.try_read(place, local, transfer);
}

}  // namespace rma
}  // namespace nabe
