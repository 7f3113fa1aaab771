// Programs that meet a site's launchers, networks and limits.
#include <nabe/layout.h>

#include <array>
#include <locale>
#include <string>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

void reach_all() {
  for (gex_Rank_t round = 0; round < ranks; ++round) communicate();
  barrier();
}

SCENARIO(describe_network) {
  join();
  reach_all();
  printf("%s uses %s at %s through %s\n", gasnett_gethostname(), nabe_network_interface(),
         nabe_network_address(), nabe_network_provider());
}

SCENARIO(start_up_counts) {
  join();
  const nabe_start_up_counts_t at_first = nabe_start_up_counts();
  reach_all();
  std::array<uint64_t, 4> sums = {at_first.bytes_published != 0, at_first.records_fetched,
                                  at_first.address_fetches, nabe_start_up_counts().address_fetches};
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, sums.data(), sums.data(), GEX_DT_U64, 8, sums.size(),
                                        GEX_OP_ADD, nullptr, nullptr, 0));
  REQUIRE(at_first.fences == 3);
  if (me == 0) printf("%lu %lu %lu %lu\n", sums[0], sums[1], sums[2], sums[3]);
}

// Rank 1 starts with other values than the rest.
SCENARIO(common_environment) {
  join();
  const auto seen = [](const char* name) {
    const char* value = gasnet_getenv(name);
    return std::string(value ? value : "unset");
  };
  REQUIRE(seen("CHANGED") == "first" && seen("REMOVED") == "first" && seen("ADDED") == "unset");
  REQUIRE(gasnett_getenv_int_withdefault("NUMBER", 0, 0) == 1);
  REQUIRE(strcmp(getenv("CHANGED"), me == 1 ? "second" : "first") == 0);
  setenv("CHANGED", "later", 1);
  REQUIRE(seen("CHANGED") == "later");
}

// As in French: 1 234,5.
SCENARIO(with_separators) {
  struct Punctuation : std::numpunct<char> {
    char do_thousands_sep() const override { return arguments[0][0]; }
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  std::locale::global(std::locale(std::locale(), new Punctuation));
  join();
  reach_all();
}

SCENARIO(takes_the_offer) {
  join_without_segment();
  const uintptr_t size = gasnet_getMaxLocalSegmentSize();
  REQUIRE(size >= (50 << 20) && gasnet_getMaxGlobalSegmentSize() <= size);
  gex_Segment_t segment = nullptr;
  REQUIRE(gex_Segment_Attach(&segment, world, size) == GASNET_OK);
  segment_of(me)[size - 1] = 1;
  gex_TM_t copy = nullptr;
  gex_TM_Split(&copy, world, 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  reach_all();
}

}  // namespace
}  // namespace scenario
