// Plain text for people: tables, lists of ranks, times, and other people's words made harmless.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/nabe/commands.h"

namespace nabe::command {

// Aligned columns. `alignment` has an 'l' or an 'r' for each.
std::string format_table(std::string_view alignment, const std::vector<Words>& rows);

// "rank 1", "ranks 0, 2 and 3", "ranks 0 to 6 and 9". The ranks ascend.
std::string format_ranks(std::span<const uint32_t> ranks);
// "1 rank", "4 ranks".
std::string counted(uint64_t count, std::string_view noun);
// "0.4 s", "41 s", "12 min", "3.5 h".
std::string format_seconds(double seconds);

// Replaces control characters and malformed UTF-8, which a terminal would obey and XML forbids.
std::string printable(std::string_view text);
// As a shell would need them typed.
std::string quoted_words(const Words& words);

}  // namespace nabe::command
