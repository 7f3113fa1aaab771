// The release, and the limits that the manual states.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nabe {

inline constexpr const char* kVersion = "0.3.1";

using Rank = uint32_t;
inline constexpr Rank kNoRank = ~Rank{0};

inline constexpr uint32_t kMaxRanks = 1 << 24;
inline constexpr uint32_t kMaxRanksPerHost = 4096;
inline constexpr uint32_t kMaxTeams = 16384;  // that one rank belongs to at a time
inline constexpr uint32_t kMaxEndpoints = 256;
inline constexpr uint32_t kMaxPollingThreads = 64;

}  // namespace nabe
