// What strangers can send to a neighborhood's socket and to a lifeline.
#include "core/job/rendezvous.h"

#include <cstring>

#include "core/job/lifeline.h"

namespace nabe {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr Secret kSecret = {0, 1};
  const std::vector<Rank> first_of = {0, 0, 2, 2, 0};
  const auto bytes = std::as_bytes(std::span(data, size));
  const bool has_secret =
      size >= sizeof kSecret && std::memcmp(data, &kSecret, sizeof kSecret) == 0;

  if (const std::optional<Rank> rank = check_knock(bytes, kSecret, first_of, 2)) {
    if (!has_secret || first_of.at(*rank) != 2) abort();
  }
  if (const std::optional<Notice> notice = parse_notice(bytes, kSecret, first_of.size())) {
    if (!has_secret || notice->from >= first_of.size() || notice->status > 255) abort();
    const Census& census = notice->census;
    for (const Rank rank : {census.departed, census.waiter, census.present, census.busy}) {
      if (rank != kNoRank && rank >= first_of.size()) abort();
    }
  }
  return 0;
}

}  // namespace nabe
