// Asking a rank in another neighborhood whether it has left the job, and answering such questions.
#include "core/transport/network/network_transport.h"

namespace nabe::network {

std::optional<uint64_t> NetworkTransport::inquire(Rank rank, uint32_t address) {
  const Lock lock(lock_);
  Inquiry& inquiry = inquiries_[rank];
  if (const std::optional<uint64_t> begun = inquiry.known(address))
    return sender_.has_all_from(rank) ? begun : std::nullopt;
  if (inquiry.may_ask(Clock::now())) {
    sender_.append(rank, Class::kInquiry, address, {});
    sender_.flush(rank);
    note_work_started();
  }
  return std::nullopt;
}

void NetworkTransport::answer_inquiry(Rank source, uint32_t address) {
  // In this order: a rank that ends the job decides so before it leaves.
  const Inquiry::Answer presence = {job_.record().phase == Phase::kGone,
                                    job_.host_state().outcome().has_value(),
                                    receiver_.collectives_begun(address)};
  sender_.append(source, Class::kPresence, address, {bytes_of(presence)});
}

void NetworkTransport::take_presence(Rank source, uint32_t address, Bytes answer) {
  if (answer.size() != sizeof(Inquiry::Answer))
    fail(nullptr, "rank %u sent a damaged packet", source);
  if (inquiries_[source].take(address, load<Inquiry::Answer>(answer.data()),
                              job_.host_state().outcome().has_value(), Clock::now()))
    engine_.request_audit();
}

bool NetworkTransport::has_drained(Rank rank) {
  const Lock lock(lock_);
  const bool drained = inquiries_[rank].has_drained(Clock::now());
  if (pump()) engine_.ring();
  return drained;
}

}  // namespace nabe::network
