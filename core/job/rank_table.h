// A row for every rank of the job, held once for each neighborhood. A rank may also map a copy and
// change rows for itself alone, which costs it only the pages that hold them.
#pragma once

#include "core/job/extents.h"
#include "core/job/job.h"

namespace nabe {

template <class Row>
class RankTable {
 public:
  // All zeros, until a neighbour writes it. A copy is not to be written before the shared rows are
  // complete.
  explicit RankTable(uint32_t name, pshm::Mapping::Sharing sharing = pshm::Mapping::kShared) {
    const size_t size = kSkew + job().size() * sizeof(Row);
    const uint64_t offset = job().region().named(name, size);
    mapping_ = sharing == pshm::Mapping::kCopy ? job().region().map_copy(offset, size)
                                               : job().region().map(offset, size);
  }

  std::span<Row> rows() const { return {mapping_.as<Row>(kSkew), job().size()}; }

  // Writes this rank's share of the rows. They are complete after the next exchange.
  template <class RowOf>
  void fill(RowOf&& row_of) const {
    const Partition& neighborhood = job().layout().neighborhoods;
    const auto share = [&](uint64_t index) {
      return index * job().size() / neighborhood.mates().size();
    };
    const uint32_t me = neighborhood.my_index();
    for (Rank rank = share(me); rank < share(me + 1); ++rank) rows()[rank] = row_of(rank);
  }

 private:
  // A load waits for an earlier store to the same place in any page, and buffers tend to start
  // pages.
  static constexpr size_t kSkew = 3072;

  pshm::Mapping mapping_;
};

}  // namespace nabe
