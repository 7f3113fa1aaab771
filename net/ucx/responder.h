// The target's side of writes and reads that travel as messages. A window is looked up for each
// piece, so nothing touches its memory after it is withdrawn.
#pragma once

#include "net/ucx/peers.h"
#include "net/ucx/windows.h"

namespace nabe::net::ucx {

class Responder {
 public:
  Responder(Peers& peers, const Windows& windows, size_t piece_size)
      : peers_(peers), windows_(windows), piece_size_(piece_size) {}

  // These two are called from UCX's callbacks, and send nothing.
  void hear_write(Peer& origin, const Header& request, Bytes piece);
  void hear_question(Peer& origin, Message kind, const Header& request);
  // Sends as much of what is owed as can go now.
  void answer();

 private:
  struct Question {
    Peer* origin;
    Message kind;
    Header request;  // whose position advances
  };

  void owe(Peer& origin, const Receipt& receipt);
  // Each returns whether nothing more is owed.
  bool answer_read(Question& read);
  bool answer_key_request(const Question& question);
  bool send_receipts(Peer& origin);

  Peers& peers_;
  const Windows& windows_;
  size_t piece_size_;
  std::vector<Question> questions_;
  std::vector<Peer*> owed_receipts_;
};

}  // namespace nabe::net::ucx
