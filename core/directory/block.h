// Memory for a segment or a team's tables: this rank's own, or held once by the neighbours that
// need it. It starts as zeros. It goes with its last holder, so a stale use never reaches a later
// block.
#pragma once

#include <memory>
#include <span>

#include "pshm/region.h"

namespace nabe {

class Block {
 public:
  // What a neighbour needs to hold the same block.
  struct Location {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  Block() = default;
  explicit Block(size_t size) : own_(std::make_unique<std::byte[]>(size)), data_(own_.get()) {}
  // Exactly `holders` ranks, this one among them, must go on to hold it. Both throw.
  static Location share(pshm::Region& region, size_t size, uint32_t holders);
  Block(pshm::Region& region, const Location& location);
  // One holder more, of a block that another will hold until this has returned.
  static Block join(pshm::Region& region, const Location& location);

  Location location() const;  // zeros unless it is shared

  template <class Row>
  std::span<Row> rows(size_t count, size_t offset = 0) const {
    return {reinterpret_cast<Row*>(data_ + offset), count};
  }

  // Once it is complete: this rank's writes stay its own, and cost it only their pages.
  void make_private();
  // Frees a shared one's pages now, whoever else still holds it.
  void discard() const;

 private:
  struct Hold;
  struct LetGo {
    void operator()(Hold* hold) const;
  };

  std::unique_ptr<std::byte[]> own_;
  std::unique_ptr<Hold, LetGo> hold_;
  std::byte* data_ = nullptr;
};

}  // namespace nabe
