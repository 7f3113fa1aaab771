#include "core/transport/shm/shm_transport.h"

namespace nabe {

// Most jobs map all of their segments, and so never pay for polling this queue.
void ShmTransport::expect_operations(bool as_server) {
  if (!services_) {
    owned_ = std::make_unique<NeighbourServices>(job_, engine_, receiver_);
    services_ = owned_.get();
    engine_.attach(Engine::kNeighbours, *this);
    engine_.want(Engine::kNeighbours, true);
  }
  if (!as_server) return;
  lifetime_.stay_until_all_have_left();
  owned_->start_serving();
}

void ShmTransport::post(Rank rank, Body message) {
  std::vector<std::byte> whole;
  for (const Bytes part : message) whole.append_range(part);
  const auto attempt = [=, this] {
    return try_ask(directory_.peer(rank), NeighbourServices::kPost, {whole}, 0);
  };
  if (!attempt()) deferred_.add(attempt);
}

}  // namespace nabe
