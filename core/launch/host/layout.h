// Which ranks share a host, and which share memory. Every rank sees the same numbering.
#pragma once

#include "core/base/partition.h"
#include "pshm/region.h"

namespace nabe {

struct Layout {
  Partition hosts;
  Partition neighborhoods;
  // This rank could not reach its host's first, so it may be in another container.
  bool handshake_failed = false;
  bool loopback_suffices = true;
  pshm::Mapping tables = {};  // of both partitions, where the neighborhood shares them
};

}  // namespace nabe
