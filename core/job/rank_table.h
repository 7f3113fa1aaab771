// A row for every rank of the job, held once for each neighborhood. A rank may also change rows for
// itself alone, which costs it only the pages that hold them.
#pragma once

#include "core/job/extents.h"
#include "core/job/job.h"

namespace nabe {

template <class Row>
class RankTable {
 public:
  // All zeros, until a neighbour writes it.
  explicit RankTable(ExtentName name)
      : shared_(job().region().map_named(name, kSkew + job().size() * sizeof(Row))),
        own_(job().region().map_copy_of(name, kSkew + job().size() * sizeof(Row))) {}

  std::span<Row> shared() const { return {shared_.as<Row>(kSkew), job().size()}; }
  // Not to be written before the shared rows are complete.
  std::span<Row> own() const { return {own_.as<Row>(kSkew), job().size()}; }

  // Writes this rank's share of the rows. They are complete after the next exchange.
  template <class RowOf>
  void fill(RowOf&& row_of) const {
    const Partition& neighborhood = job().layout().neighborhoods;
    const auto share = [&](uint64_t index) {
      return index * job().size() / neighborhood.mates().size();
    };
    const uint32_t me = neighborhood.my_index();
    for (Rank rank = share(me); rank < share(me + 1); ++rank) shared()[rank] = row_of(rank);
  }

 private:
  // A load waits for an earlier store to the same place in any page, and buffers tend to start
  // pages.
  static constexpr size_t kSkew = 3072;

  pshm::Mapping shared_;
  pshm::Mapping own_;
};

}  // namespace nabe
