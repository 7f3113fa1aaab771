// The names of the extents that every rank maps from its neighborhood's region.
#pragma once

#include "core/base/limits.h"
#include "pshm/region.h"

namespace nabe {

enum ExtentName : uint32_t {
  kMailboxExtent,
  kPeerExtent,
  kAddressExtent,
  kSizeExtent,
  kSegmentExtent,
  kServiceExtent,
  kFirstViewExtent,  // one for each endpoint index
  kFirstSlotExtent = kFirstViewExtent + kMaxEndpoints
};
static_assert(kFirstSlotExtent + kMaxTeams <= pshm::Region::kNames);

}  // namespace nabe
