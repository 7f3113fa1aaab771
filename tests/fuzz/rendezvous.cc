// What strangers can send to a neighborhood's socket and to a lifeline.
#include "core/job/rendezvous.h"

#include <cstring>

#include "core/job/lifeline.h"

namespace nabe {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr Secret kSecret = {0, 1};
  constexpr Rank kRanks = 5;
  constexpr std::array<Rank, 2> kMembers = {2, 3};
  const auto bytes = std::as_bytes(std::span(data, size));
  const bool has_secret =
      size >= sizeof kSecret && std::memcmp(data, &kSecret, sizeof kSecret) == 0;

  if (const std::optional<Rank> rank = check_knock(bytes, kSecret, kMembers)) {
    if (!has_secret || (*rank != 2 && *rank != 3)) abort();
  }
  if (const std::optional<Notice> notice = parse_notice(bytes, kSecret, kRanks)) {
    if (!has_secret || notice->from >= kRanks || notice->status > 255) abort();
    const Census& census = notice->census;
    for (const Rank rank : {census.departed, census.present, census.greeting}) {
      if (rank != kNoRank && rank >= kRanks) abort();
    }
  }
  return 0;
}

}  // namespace nabe
