// Requests that a neighbour answers in place, from any of its threads, apart from its mailbox.
// A request lies in a cell of its sender's, which travels to the server and back on two lock-free
// stacks. So a server never waits for room, and what is in flight is bounded by its sender's cells.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <initializer_list>
#include <span>

#include "pshm/cells.h"
#include "pshm/mailbox.h"

namespace nabe::pshm {

class ServiceQueue {
 public:
  using Bytes = std::span<const std::byte>;

  static size_t bytes(uint32_t members) { return members * sizeof(Box); }

  // `memory` starts as zeros. An answer rings the bell of its member's mailbox.
  ServiceQueue(std::byte* memory, const Mailboxes& mailboxes)
      : boxes_(reinterpret_cast<Box*>(memory)), mailboxes_(mailboxes) {}

  // Returns false if this member has no cell free. The request, in parts, and its answer each have
  // at most kMaxBody bytes.
  bool try_ask(uint32_t server, uint64_t tag, std::initializer_list<Bytes> request,
               size_t answer_size);

  bool has_requests() const { return own().requests.load(std::memory_order_relaxed) != kNone; }
  bool has_answers() const { return own().answers.load(std::memory_order_relaxed) != kNone; }

  // Calls answer(asker, tag, request), which returns bytes, for each request that has arrived, in
  // order. Returns whether there were any.
  template <class Answer>
  bool serve(Answer&& answer) {
    return pop_all(own().requests, [&](Name name) {
      const Bytes given = answer(asker_of(name), header(name).tag, contents(name));
      send_back(name, given);
    });
  }

  // Likewise calls take(server, tag, answer) for each answer.
  template <class Take>
  bool collect(Take&& take) {
    return pop_all(own().answers, [&](Name name) {
      take(label(name).server, header(name).tag, contents(name));
      free(name);
    });
  }

  // For the one thread that serves when no other does. Until a request comes, it sleeps; while
  // other threads serve, it only naps, which spares each request a system call.
  void sleep_until_asked() { rest(kAsleep, std::chrono::hours(1)); }
  void nap(std::chrono::nanoseconds time) { rest(kNapping, time); }
  // Ends the naps of the servers that owe this member an answer.
  void hurry_servers() const;
  // Ends this member's nap or sleep, and all later ones at once.
  void close();

 private:
  // A cell, by its owner and its number there.
  using Name = uint32_t;
  static constexpr Name kNone = 0;

  enum ServerState : uint32_t { kAwake, kNapping, kAsleep };

  struct Box {
    alignas(kApart) std::atomic<Name> requests;
    std::atomic<uint32_t> server;  // a ServerState
    alignas(kApart) std::atomic<Name> answers;
    Cells cells;
  };

  // Starts a cell's body.
  struct alignas(16) Label {
    Name next;
    uint32_t server;
  };

  static uint32_t asker_of(Name name) { return (name - 1) / Cells::kIds; }
  static Cells::Id cell_of(Name name) { return static_cast<Cells::Id>((name - 1) % Cells::kIds); }
  Box& own() const { return boxes_[mailboxes_.me()]; }
  Cells::Header& header(Name name) const {
    return boxes_[asker_of(name)].cells.header(cell_of(name));
  }
  Label& label(Name name) const { return *reinterpret_cast<Label*>(&header(name) + 1); }
  std::byte* data(Name name) const { return reinterpret_cast<std::byte*>(&label(name) + 1); }
  Bytes contents(Name name) const { return {data(name), header(name).size}; }

  void push(std::atomic<Name>& stack, Name name) const;
  // Takes the whole stack, and returns its oldest cell, linked to the newer ones.
  Name take_oldest_first(std::atomic<Name>& stack) const;
  template <class Visit>
  bool pop_all(std::atomic<Name>& stack, Visit&& visit) const {
    const Name first = take_oldest_first(stack);
    for (Name name = first; name != kNone;) visit(std::exchange(name, label(name).next));
    return first != kNone;
  }

  void send_back(Name name, Bytes answer) const;
  void free(Name name);
  void rest(ServerState state, std::chrono::nanoseconds time) const;
  void wake(uint32_t server, ServerState least) const;

  Box* boxes_;
  const Mailboxes& mailboxes_;
  std::array<std::atomic<uint32_t>, Cells::kIds> owed_by_ = {};  // each cell's server, plus one
  std::atomic<bool> closed_ = false;
};

}  // namespace nabe::pshm
