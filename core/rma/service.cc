#include "core/rma/service.h"

#include <bit>
#include <mutex>

#include "core/job/fail.h"

namespace nabe::rma {
namespace {

// Travels with a request, and comes back with its answer.
struct Stub {
  uint32_t ticket;
  uint16_t endpoint;
  Service service;
  uint8_t spare;
};
using StubWords = std::array<am::Arg, 2>;

// An answer's last byte.
constexpr std::byte kServed{1};

class Tickets {
 public:
  struct Ticket {
    Errand errand;
    Rank rank = kNoRank;
    uint32_t charge = 0;
    const char* call = nullptr;
  };

  uint32_t issue(Ticket ticket) {
    const std::lock_guard lock(mutex_);
    if (vacant_.empty()) {
      vacant_.push_back(tickets_.size());
      tickets_.emplace_back();
    }
    const uint32_t number = vacant_.back();
    vacant_.pop_back();
    tickets_[number] = std::move(ticket);
    return number;
  }

  // Nothing unless `rank` owes an answer to it.
  std::optional<Ticket> redeem(uint32_t number, Rank rank) {
    const std::lock_guard lock(mutex_);
    if (number >= tickets_.size() || tickets_[number].rank != rank) return std::nullopt;
    vacant_.push_back(number);
    return std::exchange(tickets_[number], {});
  }

 private:
  std::mutex mutex_;
  std::vector<Ticket> tickets_;
  std::vector<uint32_t> vacant_;
};

Tickets* tickets = nullptr;

void serve_request(Rank /*source*/, uint64_t tag, Bytes request, std::vector<std::byte>& answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  const bool served =
      serve(stub.service, request, directory.segment(directory.me(), stub.endpoint), answer);
  answer.push_back(served ? kServed : std::byte{0});
}

uint32_t take_answer(Rank source, uint64_t tag, Bytes answer) {
  const auto stub = std::bit_cast<Stub>(tag);
  const std::optional<Tickets::Ticket> ticket = tickets->redeem(stub.ticket, source);
  if (!ticket) return 0;
  const Errand& errand = ticket->errand;
  if (answer.size() != errand.answer_size + 1 || answer.back() != kServed) {
    fail(ticket->call, "endpoint %u of rank %u no longer has the segment that it published",
         stub.endpoint, source);
  }
  if (errand.take) errand.take(answer.first(errand.answer_size));
  errand.done->fetch_sub(1, std::memory_order_release);
  return ticket->charge;
}

void on_request(am::Token* token, void* body, size_t size, am::Arg low, am::Arg high) {
  thread_local std::vector<std::byte> answer;
  answer.clear();
  const StubWords words = {low, high};
  serve_request(token->tag.source(), std::bit_cast<uint64_t>(words),
                {static_cast<std::byte*>(body), size}, answer);
  am::reply(token, {am::kAnswerHandler, am::kMedium, 2, words, answer.data(), answer.size()},
            {"an answer to a neighbour"});
}

void on_answer(am::Token* token, void* body, size_t size, am::Arg low, am::Arg high) {
  take_answer(token->tag.source(), std::bit_cast<uint64_t>(StubWords{low, high}),
              {static_cast<std::byte*>(body), size});
}

bool ask_neighbour(const Peer& peer, Stub stub, link::Body request,
                   const am::SendOptions& options) {
  std::vector<std::byte> body;
  for (const Bytes part : request) body.insert(body.end(), part.begin(), part.end());
  const auto words = std::bit_cast<StubWords>(stub);
  return am::send(am::Channel::kRequest, peer,
                  {am::kServiceHandler, am::kMedium, 2, words, body.data(), body.size()}, options);
}

}  // namespace

bool ask(const Target& target, link::Body request, Errand errand, const am::SendOptions& options) {
  const Rank rank = target.peer._job_rank;
  size_t size = errand.answer_size;
  for (const Bytes part : request) size += part.size();
  const auto charge = static_cast<uint32_t>(link::record_bytes(size));
  Counter& done = *errand.done;
  ++done;
  const Service service = errand.service;
  const Stub stub = {tickets->issue({std::move(errand), rank, charge, options.call}),
                     static_cast<uint16_t>(target.endpoint), service, 0};
  const bool sent =
      is_neighbour(target.peer)
          ? ask_neighbour(target.peer, stub, request, options)
          : am::with_room(am::Channel::kRequest, target.peer, options, [&] {
              return link::the_link->try_send(rank, link::Class::kService,
                                              std::bit_cast<uint64_t>(stub), request, charge);
            });
  if (!sent) {
    tickets->redeem(stub.ticket, rank);
    --done;
  }
  return sent;
}

void open_services(link::Clerks& clerks) {
  tickets = new Tickets;
  clerks.serve = serve_request;
  clerks.answered = take_answer;
  am::handlers.add(am::kServiceHandler,
                   {reinterpret_cast<am::Function>(on_request), am::kMedium | am::kRequest, 2});
  am::handlers.add(am::kAnswerHandler,
                   {reinterpret_cast<am::Function>(on_answer), am::kMedium | am::kReply, 2});
}

}  // namespace nabe::rma
