#include "net/ucx/responder.h"

#include <algorithm>

namespace nabe::net::ucx {

void Responder::hear_write(Peer& origin, const Header& request, Bytes piece) {
  if (request.position > request.size || piece.size() > request.size - request.position) return;
  const Window* window = windows_.find(request, true);
  if (window) std::ranges::copy(piece, window->at(request.offset + request.position));
  owe(origin, {request.transfer, piece.size(), !window});
}

void Responder::hear_question(Peer& origin, Message kind, const Header& request) {
  questions_.push_back({&origin, kind, request});
}

void Responder::owe(Peer& origin, const Receipt& receipt) {
  if (origin.receipts.empty()) owed_receipts_.push_back(&origin);
  origin.receipts.push_back(receipt);
}

void Responder::answer() {
  // Not erase_if, whose predicate may not change an element.
  size_t kept = 0;
  for (Question& question : questions_) {
    const bool done =
        question.origin->lost() ||
        (question.kind == Message::kRead ? answer_read(question) : answer_key_request(question));
    if (!done) questions_[kept++] = question;
  }
  questions_.resize(kept);
  std::erase_if(owed_receipts_, [&](Peer* origin) { return send_receipts(*origin); });
}

bool Responder::answer_read(Question& read) {
  Header& request = read.request;
  const Window* window = windows_.find(request, false);
  if (!window) {
    owe(*read.origin, {request.transfer, request.size - request.position, true});
    return true;
  }
  while (request.position < request.size) {
    const Bytes piece(window->at(request.offset + request.position),
                      std::min(piece_size_, request.size - request.position));
    if (!peers_.send(*read.origin, Message::kPiece, request, piece)) return false;
    request.position += piece.size();
  }
  return true;
}

bool Responder::answer_key_request(const Question& question) {
  return peers_.send(*question.origin, Message::kKey, question.request,
                     windows_.remote_key(question.request.window));
}

// One message answers all the writes that a poll found.
bool Responder::send_receipts(Peer& origin) {
  const Bytes receipts = std::as_bytes(std::span(origin.receipts));
  if (!origin.lost() && !peers_.send(origin, Message::kReceipts, Header{}, receipts)) return false;
  origin.receipts.clear();
  return true;
}

}  // namespace nabe::net::ucx
