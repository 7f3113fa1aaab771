// Moves device memory to or from the network in pieces, through a few host buffers. Each piece
// fills a buffer from one side and then drains it to the other, so device and network work at once.
// Not thread-safe.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "core/progress/event.h"

namespace nabe::device {

enum class Way : uint8_t { kFromDevice, kToDevice };

struct StagedTransfer {
  // Starts to move the piece at `offset` between its buffer and one side, and raises `moving` until
  // that is done. Returns false if there is no room now. It never waits.
  using Step = std::function<bool(size_t offset, std::span<std::byte> buffer, Counter& moving)>;

  size_t size;
  size_t piece_size;
  Step fill = {};
  Step drain = {};
  std::function<void()> source_read = {};  // may stay empty
  std::function<void()> finished = {};
};

class Pipeline {
 public:
  static constexpr size_t kBuffers = 8;
  static constexpr size_t kBufferSize = size_t{1} << 20;
  static constexpr size_t kMemory = kBuffers * kBufferSize;

  // Small enough that a transfer's pieces overlap, and large enough to be worth a message each.
  static size_t piece_size_for(size_t size);

  explicit Pipeline(std::span<std::byte, kMemory> memory) : memory_(memory) {}

  void add(StagedTransfer transfer);
  // Returns whether anything moved.
  bool advance();
  // Transfers that have not finished.
  size_t pending() const { return pending_; }

 private:
  struct Started {
    StagedTransfer transfer;
    size_t assigned = 0;  // each in bytes
    size_t filled = 0;
    size_t drained = 0;
  };
  struct Piece {
    enum Stage : uint8_t { kToFill, kFilling, kToDrain, kDraining };

    std::shared_ptr<Started> of;  // null while the buffer is free
    size_t offset = 0;
    std::span<std::byte> buffer;
    Stage stage = kToFill;
    Counter moving = 0;
  };

  void assign(Piece& piece, std::byte* buffer);
  bool step(Piece& piece);

  std::span<std::byte, kMemory> memory_;
  std::array<Piece, kBuffers> pieces_;
  std::deque<std::shared_ptr<Started>> unassigned_;
  size_t pending_ = 0;
};

}  // namespace nabe::device
