// Programs that use device memory, or only seem to.
#include <gasnet_mk.h>

#include <fstream>
#include <string>
#include <vector>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

int create_kind(gex_MK_t& kind) {
  const gex_MK_Create_args_t args = {0, GEX_MK_CLASS_CUDA_UVA, {{0}}};
  return gex_MK_Create(&kind, client, &args, 0);
}

bool has_loaded(const char* library) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; getline(maps, line);) {
    if (line.find(library) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

gex_MK_t device_kind() {
  gex_MK_t kind = GEX_MK_INVALID;
  REQUIRE(create_kind(kind) == GASNET_OK);
  return kind;
}

void visit_device(const OwnSegment& device, gex_Rank_t rank) {
  for (const size_t size : {size_t{8}, kSegment / 4}) {
    char* share = device.at(rank) + me * (kSegment / 4);
    const std::vector<char> sent(size, static_cast<char>('a' + me));
    std::vector<char> back(size);
    gex_RMA_PutBlocking(device.pair, rank, share, sent.data(), size, 0);
    gex_RMA_GetBlocking(device.pair, back.data(), rank, share, size, 0);
    REQUIRE(back == sent);
  }
}

namespace {

SCENARIO(no_device_segment) {
  join();
  communicate();
  const OwnSegment own(false);
  barrier();
  gex_Segment_Destroy(own.segment, 0);
  REQUIRE(!has_loaded("libnabe-cuda") && !has_loaded("libcuda"));
}

SCENARIO(kind_is_refused) {
  join();
  gex_MK_t kind = GEX_MK_INVALID;
  if (me == 0) REQUIRE(create_kind(kind) == GASNET_ERR_BAD_ARG && kind == GEX_MK_INVALID);
  communicate();
}

SCENARIO(device_on_first_endpoint) {
  join_without_segment();
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  REQUIRE(gex_Segment_Create(&segment, client, nullptr, kSegment, device_kind(), 0) == GASNET_OK);
  if (me == 0) REQUIRE(gex_EP_BindSegment(endpoint, segment, 0) == GASNET_ERR_BAD_ARG);
  barrier();
}

// Rank 0 visits the last rank's device once that rank has returned from main.
SCENARIO(device_owner_leaves) {
  join();
  const OwnSegment device(false, device_kind());
  if (me != 0) return;
  rest(0.3);
  visit_device(device, ranks - 1);
}

SCENARIO(visits_every_device) {
  join();
  const OwnSegment device(false, device_kind());
  for (gex_Rank_t rank = 0; rank < ranks; ++rank) visit_device(device, rank);
  barrier();
}

SCENARIO(misuses_device) {
  join();
  const OwnSegment device(false, device_kind());
  const gex_Rank_t last = ranks - 1;
  char* const theirs = device.at(last);
  gex_TM_t from_device = gex_TM_Pair(device.further, gex_EP_QueryIndex(device.further));
  std::vector<char> host(kSegment);
  if (is(0, "destroyed") && me == 0) visit_device(device, last);
  barrier();
  if (is(0, "destroyed") && me == last) gex_Segment_Destroy(device.segment, 0);
  barrier();
  if (me != 0) wait_forever();
  if (is(0, "remote_end")) {
    gex_RMA_PutBlocking(device.pair, last, theirs + kSegment - 4, host.data(), 8, 0);
  } else if (is(0, "local_end")) {
    gex_RMA_GetBlocking(from_device, device.at(0) + kSegment - 4, last, theirs, 8, 0);
  } else if (is(0, "local_host")) {
    gex_RMA_PutBlocking(from_device, last, theirs, host.data(), 8, 0);
  } else {
    gex_RMA_PutBlocking(device.pair, last, theirs, host.data(), number(1), 0);
  }
}

}  // namespace
}  // namespace scenario
