// The link's part in learning that a rank has left the job. Such a rank stays until all have, and
// its network thread answers for it.
#include "core/job/fail.h"
#include "core/link/link.h"

namespace nabe::link {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenInquiries = 50ms;
constexpr auto kLoopbackTime = 100ms;  // far longer than a sent packet stays in the kernel

struct Presence {
  uint32_t has_left;
  uint32_t job_is_ending;
  uint64_t collectives_begun;
};

}  // namespace

std::optional<uint64_t> Link::inquire(Rank rank, uint32_t address) {
  const Lock lock(mutex_);
  Inquiry& inquiry = inquiries_[rank];
  if (const auto known = inquiry.begun.find(address); known != inquiry.begun.end())
    return sender_.has_all_from(rank) ? std::optional(known->second) : std::nullopt;
  if (Clock::now() >= inquiry.next) {
    inquiry.next = Clock::time_point::max();
    sender_.append(rank, Class::kInquiry, address, {});
    sender_.flush(rank);
    note_work_started();
  }
  return std::nullopt;
}

void Link::answer_inquiry(Rank source, uint32_t address) {
  // In this order: a rank that ends the job decides so before it leaves.
  const Presence presence = {job().record().phase == Phase::kGone,
                             job().host_state().outcome().has_value(),
                             receiver_.collectives_begun(address)};
  sender_.append(source, Class::kPresence, address, {bytes_of(presence)});
}

void Link::take_presence(Rank source, uint32_t address, Bytes answer) {
  if (answer.size() != sizeof(Presence)) fail(nullptr, "rank %u sent a damaged packet", source);
  const auto presence = load<Presence>(answer.data());
  Inquiry& inquiry = inquiries_[source];
  inquiry.next = Clock::now();
  // Until the outcome is here too, the departure would look like the program's mistake.
  if (!presence.has_left || (presence.job_is_ending && !job().host_state().outcome())) {
    inquiry.next += kBetweenInquiries;
    return;
  }
  inquiry.begun[address] = presence.collectives_begun;
  engine.request_audit();
}

bool Link::has_drained(Rank rank) {
  const Lock lock(mutex_);
  std::optional<Clock::time_point>& drained = inquiries_[rank].drained;
  if (!drained) drained = Clock::now() + kLoopbackTime;
  const bool due = Clock::now() > *drained;
  if (pump()) engine.ring();
  return due;
}

}  // namespace nabe::link
