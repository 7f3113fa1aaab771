#include "core/ops/coll/messages.h"

namespace nabe::coll {
namespace {

using Form = Messages::Form;

constexpr size_t kMostInMessage = am::kMaxMedium;

// Sends data that the network cannot expose. Each piece follows its offset, and is acknowledged.
class Pieces {
 public:
  static constexpr size_t kSize = kMostInMessage - sizeof(uint64_t);

  Pieces(Group& group, uint32_t to, uint32_t round) : group_(group), to_(to), round_(round) {}

  void start(Bytes data) { data_ = data; }
  // Returns whether all have been taken.
  bool advance() {
    while (in_flight_ != 0 && group_.messages.take(group_, to_, round_, Form::kPieceTaken))
      --in_flight_;
    for (; sent_ < data_.size() && in_flight_ < kMostInFlight; sent_ += kSize, ++in_flight_) {
      group_.messages.send(group_, to_, round_, Form::kPiece, bytes_of(sent_),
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
  while (const std::optional<CollectiveMessage> message =
             group.messages.take(group, from, round, Form::kPiece)) {
    const Bytes contents = message->contents;
    const uint64_t at = contents.size() < sizeof at ? in.size() : load<uint64_t>(contents.data());
    if (at >= in.size() || contents.size() - sizeof at != std::min(Pieces::kSize, in.size() - at))
      fail(nullptr, "rank %u sent a damaged packet", group.member(from).job_rank);
    store(&in[at], contents.subspan(sizeof at));
    taken += contents.size() - sizeof at;
    group.messages.send(group, from, round, Form::kPieceTaken);
  }
  return taken;
}

}  // namespace

void Messages::send(const Group& group, uint32_t to, uint32_t round, Form form, Bytes contents,
                    Bytes more) const {
  const Member member = group.member(to);
  const CollectiveMessage::Header header = {group.label, group.sequence, member.enrolment.address,
                                            group.me(),  round,          form};
  transport_to_(member.job_rank).post(member.job_rank, {bytes_of(header), contents, more});
}

std::optional<CollectiveMessage> Messages::take(Group& group, uint32_t from, uint32_t round,
                                                Form form) {
  Inboxes::accessor inbox;
  inboxes_.find(inbox, group.member(group.me()).enrolment.address);
  std::vector<CollectiveMessage>& messages = inbox->second.messages;
  for (auto message = messages.begin(); message != messages.end();) {
    const CollectiveMessage::Header& header = message->header;
    const bool current = header.sequence == group.sequence;
    const bool is_probe = header.form == Form::kProbe;
    const bool past = header.sequence < group.sequence;
    if (current ? header.label != group.label : past && !is_probe) {
      group.fail_disagreement(header.sender % group.size(), header.label);
    }
    if (current && header.sender == from && header.round == round && header.form == form) {
      CollectiveMessage found = std::move(*message);
      messages.erase(message);
      ++group.messages_taken;
      return found;
    }
    message = is_probe && (current || past) ? messages.erase(message) : message + 1;
  }
  group.wait_for(from);
  return std::nullopt;
}

Task swap(Group& group, uint32_t round, uint32_t to, Bytes out, uint32_t from,
          std::span<std::byte> in, Window* loan) {
  Window window;
  Pieces pieces(group, to, round);
  if (to != kNobody && out.size() <= kMostInMessage) {
    group.messages.send(group, to, round, Form::kData, out);
  } else if (to != kNobody) {
    window = group.messages.transport(group, to).expose(
        {const_cast<std::byte*>(out.data()), out.size()}, false, {});
    group.messages.send(group, to, round, Form::kOffer, bytes_of(window.key));
    if (!is_exposed(window.key)) pieces.start(out);
  }

  // The member that this one waits for may itself be waiting, by way of others, for the pieces.
  if (from != kNobody) {
    const Form form = in.size() <= kMostInMessage ? Form::kData : Form::kOffer;
    std::optional<CollectiveMessage> message;
    while (pieces.advance(), !(message = group.messages.take(group, from, round, form)))
      co_await group.stall();
    if (message->contents.size() != (form == Form::kData ? in.size() : sizeof(nabe_net_key))) {
      group.fail_disagreement(from, message->header.label);
    }
    if (form == Form::kData) {
      store(in.data(), message->contents);
    } else if (const auto key = load<nabe_net_key>(message->contents.data());
               Rdma* card = group.messages.transport(group, from).rdma_for(key)) {
      Counter read = 0;
      auto transfer = std::make_unique<Transfer>();
      transfer->done = &read;
      const Place place = {group.member(from).job_rank, key, 0};
      group.wait_for(from);
      while (!card->try_read(place, in, transfer)) co_await group.stall();
      while (!idle(read)) co_await group.stall();
      if (!loan) group.messages.send(group, from, round, Form::kTaken);
    } else {
      size_t taken = 0;
      while (pieces.advance(), (taken += take_pieces(group, from, round, in)) < in.size())
        co_await group.stall();
    }
  }

  while (!pieces.advance()) co_await group.stall();
  if (loan) {
    *loan = std::move(window);
  } else if (window.handle) {
    while (!group.messages.take(group, to, round, Form::kTaken)) co_await group.stall();
  }
}

void Messages::note_formed(const Group& group) {
  Inboxes::accessor inbox;
  inboxes_.find(inbox, group.member(group.me()).enrolment.address);
  inbox->second.group = &group;
}

void Messages::receive(Bytes bytes) {
  if (bytes.size() < sizeof(CollectiveMessage::Header)) return;
  const auto header = load<CollectiveMessage::Header>(bytes.data());
  Inboxes::accessor inbox;
  if (!inboxes_.find(inbox, header.address)) return;
  inbox->second.messages.push_back({header, {bytes.begin() + sizeof header, bytes.end()}});
}

uint64_t Messages::collectives_begun(uint32_t address) const {
  Inboxes::const_accessor inbox;
  if (!inboxes_.find(inbox, address) || !inbox->second.group) return kUnknownCount;
  return inbox->second.group->sequence;
}

}  // namespace nabe::coll
