#include "core/coll/letters.h"

#include <oneapi/tbb/concurrent_hash_map.h>

#include <optional>

#include "core/link/departures.h"
#include "core/link/link.h"

namespace nabe::coll {
namespace {

enum class Form : uint32_t { kData, kOffer, kTaken, kProbe };

struct Envelope {
  uint64_t label;
  uint64_t sequence;
  uint32_t address;
  uint32_t sender;  // in the group
  uint32_t round;
  Form form;
};

struct Letter {
  Envelope envelope;
  std::vector<std::byte> contents;
};

struct Box {
  std::vector<Letter> letters;
  const Group* group = nullptr;
};

constexpr size_t kMostInLetter = am::kMaxMedium;

// Leak checkers cannot see into oneTBB's own allocator.
using PostOffice = tbb::concurrent_hash_map<uint32_t, Box, tbb::tbb_hash_compare<uint32_t>,
                                            std::allocator<std::pair<const uint32_t, Box>>>;
PostOffice& post_office() {
  static auto* instance = new PostOffice;
  return *instance;
}

void send(const Group& group, uint32_t to, uint32_t round, Form form, Bytes contents) {
  const Member member = group.member(to);
  const Envelope envelope = {group.label, group.sequence, member.seat.address,
                             group.me(),  round,          form};
  link::the_link->send_letter(member.job_rank, {bytes_of(envelope), contents});
}

std::optional<Letter> take(Group& group, uint32_t from, uint32_t round, Form form) {
  PostOffice::accessor box;
  post_office().find(box, group.member(group.me()).seat.address);
  std::vector<Letter>& letters = box->second.letters;
  for (auto letter = letters.begin(); letter != letters.end();) {
    const Envelope& envelope = letter->envelope;
    const bool current = envelope.sequence == group.sequence;
    const bool is_probe = envelope.form == Form::kProbe;
    const bool past = envelope.sequence < group.sequence;
    if (current ? envelope.label != group.label : past && !is_probe) {
      group.fail_disagreement(envelope.sender % group.size(), envelope.label);
    }
    if (current && envelope.sender == from && envelope.round == round && envelope.form == form) {
      Letter found = std::move(*letter);
      letters.erase(letter);
      ++group.letters;
      return found;
    }
    letter = is_probe && (current || past) ? letters.erase(letter) : letter + 1;
  }
  group.wait_for(from);
  return std::nullopt;
}

}  // namespace

void Withdraw::operator()(nabe_net_window* window) const { link::the_link->withdraw(window); }

Task swap(Group& group, uint32_t round, uint32_t to, Bytes out, uint32_t from,
          std::span<std::byte> in, Loan* loan) {
  link::Link& link = *link::the_link;
  Loan window;
  if (to != kNobody && out.size() <= kMostInLetter) {
    send(group, to, round, Form::kData, out);
  } else if (to != kNobody) {
    nabe_net_key key = {};
    window.reset(link.expose({const_cast<std::byte*>(out.data()), out.size()}, false, key));
    send(group, to, round, Form::kOffer, bytes_of(key));
  }

  if (from != kNobody) {
    const Form form = in.size() <= kMostInLetter ? Form::kData : Form::kOffer;
    std::optional<Letter> letter;
    while (!(letter = take(group, from, round, form))) co_await group.stall();
    if (letter->contents.size() != (form == Form::kData ? in.size() : sizeof(nabe_net_key))) {
      group.fail_disagreement(from, letter->envelope.label);
    }
    if (form == Form::kData) {
      store(in.data(), letter->contents);
    } else {
      Counter read = 0;
      auto transfer = std::make_unique<link::Transfer>();
      transfer->done = &read;
      const link::Place place = {group.member(from).job_rank,
                                 load<nabe_net_key>(letter->contents.data()), 0};
      group.wait_for(from);
      while (!link.try_read(place, in, transfer)) co_await group.stall();
      while (!idle(read)) co_await group.stall();
      if (!loan) send(group, from, round, Form::kTaken, {});
    }
  }

  if (loan) *loan = std::move(window);
  while (window && !take(group, to, round, Form::kTaken)) co_await group.stall();
}

void probe(const Group& group) { send(group, group.awaited, 0, Form::kProbe, {}); }

void open_address(uint32_t address) { post_office().emplace(address, Box()); }

void settle_at_address(const Group& group) {
  PostOffice::accessor box;
  post_office().find(box, group.member(group.me()).seat.address);
  box->second.group = &group;
}

void close_address(uint32_t address) { post_office().erase(address); }

void receive_letter(Rank /*source*/, Bytes bytes) {
  if (bytes.size() < sizeof(Envelope)) return;
  const auto envelope = load<Envelope>(bytes.data());
  PostOffice::accessor box;
  if (!post_office().find(box, envelope.address)) return;
  box->second.letters.push_back({envelope, {bytes.begin() + sizeof envelope, bytes.end()}});
}

uint64_t collectives_begun(uint32_t address) {
  PostOffice::const_accessor box;
  if (!post_office().find(box, address) || !box->second.group) return departures::kUnknownCount;
  return box->second.group->sequence;
}

}  // namespace nabe::coll
