#include "core/launch/host/host_state.h"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <system_error>

#include "core/base/quantity.h"
#include "pshm/doorbell.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using ActivityWords = std::array<uint64_t, sizeof(Activity) / 8>;

}  // namespace

Secret random_secret() {
  Secret secret;
  if (getentropy(secret.data(), sizeof secret) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return secret;
}

// A reader may mix two ticks' fields, which no use of them minds.
void RankState::publish(const Activity& activity) {
  const auto words = std::bit_cast<ActivityWords>(activity);
  for (size_t i = 0; i < words.size(); ++i) activity_words[i] = words[i];
}

Activity RankState::activity() const {
  ActivityWords words;
  for (size_t i = 0; i < words.size(); ++i) words[i] = activity_words[i];
  return std::bit_cast<Activity>(words);
}

struct HostState::Header {
  Facts facts;
  pshm::Presence overseer;
  SharedOutcome outcome;
  std::atomic<uint32_t> gone;
  std::atomic<Rank> departed;
  std::atomic<bool> all_greeted;
  std::atomic<uint32_t> finished;
  std::atomic<uint32_t> arrivals;
  std::atomic<uint32_t> exchanges;
};

size_t HostState::bytes(uint32_t members) {
  return sizeof(Header) + members * (sizeof(RankState) + 2 * kMaxExchange);
}

HostState::HostState(Facts facts)
    : file_(pshm::create_file("nabe-host-state", bytes(facts.members))),
      memory_(file_, 0, bytes(facts.members)) {
  facts.version = FixedText<32>(kVersion);
  facts.overseer = getpid();
  header().facts = facts;
  header().departed = kNoRank;
}

HostState::HostState(pshm::Descriptor file) : file_(std::move(file)) {
  Facts found = {};
  if (pread(file_.get(), &found, sizeof found, 0) != sizeof found) {
    throw std::runtime_error("the descriptor that should hold the job's state does not");
  }
  if (found.version.str() != kVersion) {
    throw std::runtime_error(format_text("this is Nabe %s, but the job was started by Nabe %s",
                                         kVersion, found.version.str().c_str()));
  }
  memory_ = pshm::Mapping(file_, 0, bytes(found.members));
}

HostState::Header& HostState::header() const { return *memory_.as<Header>(); }
const HostState::Facts& HostState::facts() const { return header().facts; }
pshm::Presence& HostState::overseer() const { return header().overseer; }
std::span<RankState> HostState::records() const {
  return {memory_.as<RankState>(sizeof(Header)), facts().members};
}

const RankState* HostState::find(Rank rank) const {
  const auto found = std::ranges::lower_bound(
      records(), rank, {}, [](const RankState& each) { return each.rank.load(); });
  return found != records().end() && found->rank == rank ? &*found : nullptr;
}

SharedOutcome& HostState::shared_outcome() const { return header().outcome; }

void HostState::await_outcome(Clock::duration timeout) const {
  pshm::futex_wait(header().outcome.word, header().outcome.word.load(), timeout);
}

void HostState::depart(RankState& record) const {
  if (record.phase.exchange(Phase::kGone) == Phase::kGone) return;
  note_departure(record.rank);
  if (++header().gone == facts().members && facts().supervised) finish();
  pshm::futex_wake_all(header().exchanges);
}

Rank HostState::departed() const { return header().departed; }

void HostState::note_departure(Rank rank) const {
  if (Rank none = kNoRank; departed() == none)
    header().departed.compare_exchange_strong(none, rank);
}

bool HostState::all_greeted() const { return header().all_greeted; }
void HostState::note_all_greeted() const { header().all_greeted = true; }

void HostState::finish() const {
  header().finished = 1;
  pshm::futex_wake_all(header().finished);
  pshm::futex_wake_all(header().outcome.word);
}

bool HostState::await_finish(Clock::duration timeout) const {
  pshm::futex_wait(header().finished, 0, timeout);
  return header().finished != 0;
}

bool HostState::turns_out_to_be_ending() const {
  for (Stopwatch waited; waited.elapsed() < 300ms;) {
    if (outcome() || await_finish(10ms)) return true;
  }
  return false;
}

// Two tables alternate: nobody starts exchange n + 2 before all have read exchange n.
std::byte* HostState::latest_records() const {
  const uint32_t members = facts().members;
  return memory_.as<std::byte>(bytes(members) - (1 + exchanges_ % 2) * members * kMaxExchange);
}

void HostState::fetch(uint32_t member, std::span<std::byte> theirs) const {
  std::memcpy(theirs.data(), latest_records() + member * theirs.size(), theirs.size());
}

void HostState::publish(uint32_t me, std::span<const std::byte> mine) {
  const uint32_t members = facts().members;
  const uint32_t round = exchanges_++;
  std::ranges::copy(mine, latest_records() + me * mine.size());
  if (++header().arrivals == members * exchanges_) {
    header().exchanges = exchanges_;
    pshm::futex_wake_all(header().exchanges);
  }
  for (;;) {
    const bool someone_left = header().gone != 0;
    if (header().exchanges != round) break;
    for (const RankState& record :
         someone_left && !outcome() ? records() : std::span<RankState>()) {
      if (record.phase == Phase::kGone) {
        throw std::runtime_error(
            format_text("rank %u exited without joining the job", record.rank.load()));
      }
    }
    pshm::futex_wait(header().exchanges, round, 200ms);
  }
}

}  // namespace nabe
