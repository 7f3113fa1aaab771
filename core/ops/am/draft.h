// A message whose payload is negotiated: prepared, then committed or cancelled by the same thread.
// Where the transport allows, a Medium is written straight into its queue, and holds up no other
// sender.
#pragma once

#include "core/ops/am/messenger.h"

namespace nabe::am {

struct Proposal {
  Trait kind;
  unsigned args;
  const void* buffer;  // null: the library provides one
  size_t least;
  size_t most;
};

// The most that may be asked for as `least`.
constexpr size_t most_negotiable(Trait kind, bool own_buffer) {
  return kind == kLong && own_buffer ? kMaxLong : kMaxMedium;
}

class Draft : public nabe_draft {
 public:
  constexpr Draft() : nabe_draft{} {}

  // Null only if it was immediate and found no room. The caller has checked that it may send.
  static Draft* prepare(Messenger& messenger, Channel channel, const Peer& peer,
                        const Proposal& proposal, const SendOptions& options);
  // Fails `call` unless `draft` is this thread's open one, of that channel and kind.
  static Draft& open(nabe_draft* draft, Channel channel, Trait kind, const char* call);

  // `message` holds `_address`. If it is immediate and finds no room, the draft stays open.
  bool commit(const Outgoing& message, const SendOptions& options);
  void cancel();

  Token* token = nullptr;  // of the request that it answers
  Ends ends;
  void* completion = nullptr;  // kept for the front

 private:
  Messenger* messenger_ = nullptr;
  Peer peer_ = {};
  Channel channel_ = {};
  Trait kind_ = kMedium;
  unsigned args_ = 0;
  std::byte* body_ = nullptr;  // reserved in the transport's queue; to this rank, the staging
  std::byte* staging_ = nullptr;
};

}  // namespace nabe::am
