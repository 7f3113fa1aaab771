// A row for every rank of the job, held once for each neighborhood. A rank may also map a copy and
// change rows for itself alone, which costs it only the pages that hold them.
#pragma once

#include "core/directory/extents.h"
#include "core/launch/job.h"

namespace nabe {

template <class Row>
class RankTable {
 public:
  // All zeros, until a neighbour writes it. A copy is not to be written before the shared rows are
  // complete.
  RankTable(Job& job, uint32_t name, pshm::Mapping::Sharing sharing = pshm::Mapping::kShared)
      : ranks_(job.size()) {
    const size_t size = kSkew + ranks_ * sizeof(Row);
    const uint64_t offset = job.region().named(name, size);
    mapping_ = sharing == pshm::Mapping::kCopy ? job.region().map_copy(offset, size)
                                               : job.region().map(offset, size);
  }

  std::span<Row> rows() const { return {mapping_.as<Row>(kSkew), ranks_}; }

 private:
  // A load waits for an earlier store to the same place in any page, and buffers tend to start
  // pages.
  static constexpr size_t kSkew = 3072;

  Rank ranks_;
  pshm::Mapping mapping_;
};

}  // namespace nabe
