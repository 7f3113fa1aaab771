// What strangers can send to a neighborhood's socket, to its leader and to a heartbeat.
#include <cstring>

#include "core/health/heartbeat.h"
#include "core/launch/host/memory_request.h"

namespace nabe {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr Secret kSecret = {0, 1};
  constexpr Rank kRanks = 5;
  const auto bytes = std::as_bytes(std::span(data, size));
  const bool has_secret =
      size >= sizeof kSecret && std::memcmp(data, &kSecret, sizeof kSecret) == 0;

  if (const std::optional<Rank> rank = check_memory_request(bytes, kSecret, kRanks)) {
    if (!has_secret || *rank >= kRanks) abort();
  }
  if (const auto request =
          parse_leader_request({reinterpret_cast<const char*>(data), size}, kSecret)) {
    if (!has_secret || request->kind > LeaderRequest::kAddresses) abort();
  }
  if (const std::optional<Notice> notice = parse_notice(bytes, kSecret, kRanks)) {
    if (!has_secret || notice->from >= kRanks || notice->status > 255) abort();
    const JobSummary& summary = notice->summary;
    for (const Rank rank : {summary.departed, summary.present, summary.greeting}) {
      if (rank != kNoRank && rank >= kRanks) abort();
    }
  }
  return 0;
}

}  // namespace nabe
