#include "core/coll/messages.h"

#include <oneapi/tbb/concurrent_hash_map.h>

#include <optional>

#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "core/link/departures.h"
#include "core/link/link.h"

namespace nabe::coll {
namespace {

enum class Form : uint32_t { kData, kOffer, kTaken, kProbe, kPiece, kPieceTaken };

struct Envelope {
  uint64_t label;
  uint64_t sequence;
  uint32_t address;
  uint32_t sender;  // in the group
  uint32_t round;
  Form form;
};

struct CollectiveMessage {
  Envelope envelope;
  std::vector<std::byte> contents;
};

struct Box {
  std::vector<CollectiveMessage> messages;
  const Group* group = nullptr;
};

constexpr size_t kMostInMessage = am::kMaxMedium;

// Leak checkers cannot see into oneTBB's own allocator.
using PostOffice = tbb::concurrent_hash_map<uint32_t, Box, tbb::tbb_hash_compare<uint32_t>,
                                            std::allocator<std::pair<const uint32_t, Box>>>;
PostOffice& post_office() { return per_job<PostOffice>(); }

void send(const Group& group, uint32_t to, uint32_t round, Form form, Bytes contents,
          Bytes more = {}) {
  const Member member = group.member(to);
  const Envelope envelope = {group.label, group.sequence, member.enrolment.address,
                             group.me(),  round,          form};
  link::the_link->send_letter(member.job_rank, {bytes_of(envelope), contents, more});
}

std::optional<CollectiveMessage> take(Group& group, uint32_t from, uint32_t round, Form form) {
  PostOffice::accessor box;
  post_office().find(box, group.member(group.me()).enrolment.address);
  std::vector<CollectiveMessage>& messages = box->second.messages;
  for (auto message = messages.begin(); message != messages.end();) {
    const Envelope& envelope = message->envelope;
    const bool current = envelope.sequence == group.sequence;
    const bool is_probe = envelope.form == Form::kProbe;
    const bool past = envelope.sequence < group.sequence;
    if (current ? envelope.label != group.label : past && !is_probe) {
      group.fail_disagreement(envelope.sender % group.size(), envelope.label);
    }
    if (current && envelope.sender == from && envelope.round == round && envelope.form == form) {
      CollectiveMessage found = std::move(*message);
      messages.erase(message);
      ++group.messages;
      return found;
    }
    message = is_probe && (current || past) ? messages.erase(message) : message + 1;
  }
  group.wait_for(from);
  return std::nullopt;
}

// Sends data that the network cannot expose. Each piece follows its offset, and is acknowledged.
class Pieces {
 public:
  static constexpr size_t kSize = kMostInMessage - sizeof(uint64_t);

  Pieces(Group& group, uint32_t to, uint32_t round) : group_(group), to_(to), round_(round) {}

  void start(Bytes data) { data_ = data; }
  // Returns whether all have been taken.
  bool advance() {
    while (in_flight_ != 0 && take(group_, to_, round_, Form::kPieceTaken)) --in_flight_;
    for (; sent_ < data_.size() && in_flight_ < kMostInFlight; sent_ += kSize, ++in_flight_) {
      send(group_, to_, round_, Form::kPiece, bytes_of(sent_),
           data_.subspan(sent_, std::min(kSize, data_.size() - sent_)));
    }
    return in_flight_ == 0;
  }

 private:
  static constexpr unsigned kMostInFlight = 8;

  Group& group_;
  uint32_t to_;
  uint32_t round_;
  Bytes data_;
  uint64_t sent_ = 0;
  unsigned in_flight_ = 0;
};

// Stores the pieces that have come, and gives their size.
size_t take_pieces(Group& group, uint32_t from, uint32_t round, std::span<std::byte> in) {
  size_t taken = 0;
  while (const std::optional<CollectiveMessage> message = take(group, from, round, Form::kPiece)) {
    const Bytes contents = message->contents;
    const uint64_t at = contents.size() < sizeof at ? in.size() : load<uint64_t>(contents.data());
    if (at >= in.size() || contents.size() - sizeof at != std::min(Pieces::kSize, in.size() - at))
      fail(nullptr, "rank %u sent a damaged packet", group.member(from).job_rank);
    store(&in[at], contents.subspan(sizeof at));
    taken += contents.size() - sizeof at;
    send(group, from, round, Form::kPieceTaken, {});
  }
  return taken;
}

}  // namespace

void Withdraw::operator()(nabe_net_window* window) const { link::the_link->withdraw(window); }

Task swap(Group& group, uint32_t round, uint32_t to, Bytes out, uint32_t from,
          std::span<std::byte> in, Loan* loan) {
  link::Link& link = *link::the_link;
  Loan window;
  Pieces pieces(group, to, round);
  if (to != kNobody && out.size() <= kMostInMessage) {
    send(group, to, round, Form::kData, out);
  } else if (to != kNobody) {
    nabe_net_key key = {};
    window.reset(link.expose({const_cast<std::byte*>(out.data()), out.size()}, false, key));
    send(group, to, round, Form::kOffer, bytes_of(key));
    if (!link::is_exposed(key)) pieces.start(out);
  }

  // The member that this one waits for may itself be waiting, by way of others, for the pieces.
  if (from != kNobody) {
    const Form form = in.size() <= kMostInMessage ? Form::kData : Form::kOffer;
    std::optional<CollectiveMessage> message;
    while (pieces.advance(), !(message = take(group, from, round, form))) co_await group.stall();
    if (message->contents.size() != (form == Form::kData ? in.size() : sizeof(nabe_net_key))) {
      group.fail_disagreement(from, message->envelope.label);
    }
    if (form == Form::kData) {
      store(in.data(), message->contents);
    } else if (const auto key = load<nabe_net_key>(message->contents.data());
               link::is_exposed(key)) {
      Counter read = 0;
      auto transfer = std::make_unique<link::Transfer>();
      transfer->done = &read;
      const link::Place place = {group.member(from).job_rank, key, 0};
      group.wait_for(from);
      while (!link.try_read(place, in, transfer)) co_await group.stall();
      while (!idle(read)) co_await group.stall();
      if (!loan) send(group, from, round, Form::kTaken, {});
    } else {
      size_t taken = 0;
      while (pieces.advance(), (taken += take_pieces(group, from, round, in)) < in.size())
        co_await group.stall();
    }
  }

  while (!pieces.advance()) co_await group.stall();
  if (loan) *loan = std::move(window);
  while (window && !take(group, to, round, Form::kTaken)) co_await group.stall();
}

void probe(const Group& group) { send(group, group.awaited, 0, Form::kProbe, {}); }

void open_address(uint32_t address) { post_office().emplace(address, Box()); }

void settle_at_address(const Group& group) {
  PostOffice::accessor box;
  post_office().find(box, group.member(group.me()).enrolment.address);
  box->second.group = &group;
}

void close_address(uint32_t address) { post_office().erase(address); }

void receive_letter(Rank /*source*/, Bytes bytes) {
  if (bytes.size() < sizeof(Envelope)) return;
  const auto envelope = load<Envelope>(bytes.data());
  PostOffice::accessor box;
  if (!post_office().find(box, envelope.address)) return;
  box->second.messages.push_back({envelope, {bytes.begin() + sizeof envelope, bytes.end()}});
}

uint64_t collectives_begun(uint32_t address) {
  PostOffice::const_accessor box;
  if (!post_office().find(box, address) || !box->second.group) return departures::kUnknownCount;
  return box->second.group->sequence;
}

}  // namespace nabe::coll
