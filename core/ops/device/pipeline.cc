#include "core/ops/device/pipeline.h"

#include <algorithm>
#include <utility>

namespace nabe::device {

size_t Pipeline::piece_size_for(size_t size) {
  constexpr size_t kLeastPiece = size_t{256} << 10;
  constexpr size_t kPage = 4096;
  return std::clamp((size / 4 + kPage - 1) / kPage * kPage, kLeastPiece, kBufferSize);
}

void Pipeline::add(StagedTransfer transfer) {
  unassigned_.push_back(std::make_shared<Started>(std::move(transfer)));
  ++pending_;
}

// One new piece a call lets the device be polled in between, so that each piece is seen to finish
// by itself.
bool Pipeline::advance() {
  bool moved = false;
  bool assigned = false;
  for (size_t i = 0; i < kBuffers; ++i) {
    Piece& piece = pieces_[i];
    while (piece.of && step(piece)) moved = true;
    if (piece.of || unassigned_.empty() || std::exchange(assigned, true)) continue;
    assign(piece, &memory_[i * kBufferSize]);
    step(piece);
  }
  return moved || assigned;
}

void Pipeline::assign(Piece& piece, std::byte* buffer) {
  piece.of = unassigned_.front();
  const StagedTransfer& transfer = piece.of->transfer;
  piece.offset = piece.of->assigned;
  piece.buffer = {buffer,
                  std::min({transfer.size - piece.offset, transfer.piece_size, kBufferSize})};
  piece.stage = Piece::kToFill;
  if ((piece.of->assigned += piece.buffer.size()) == transfer.size) unassigned_.pop_front();
}

bool Pipeline::step(Piece& piece) {
  if (!idle(piece.moving)) return false;
  const StagedTransfer& transfer = piece.of->transfer;
  switch (piece.stage) {
    case Piece::kToFill:
      if (!transfer.fill(piece.offset, piece.buffer, piece.moving)) return false;
      piece.stage = Piece::kFilling;
      break;
    case Piece::kFilling:
      if ((piece.of->filled += piece.buffer.size()) == transfer.size && transfer.source_read)
        transfer.source_read();
      piece.stage = Piece::kToDrain;
      break;
    case Piece::kToDrain:
      if (!transfer.drain(piece.offset, piece.buffer, piece.moving)) return false;
      piece.stage = Piece::kDraining;
      break;
    case Piece::kDraining:
      if ((piece.of->drained += piece.buffer.size()) == transfer.size) {
        transfer.finished();
        --pending_;
      }
      piece.of.reset();
      break;
  }
  return true;
}

}  // namespace nabe::device
