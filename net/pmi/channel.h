// How the library tells the PMI plugin which launcher it has found. A launcher's variables leak
// into the jobs that its tasks start, so the variables alone cannot say which one is to be joined.
#pragma once

#include <string_view>

namespace nabe::net::pmi {

// Set before join(). Its first word is a channel, and its second the launcher's pid, or 0.
inline constexpr const char* kJoinedAs = "NABE_JOINED_AS";

inline constexpr std::string_view kSocket = "socket";             // PMI_FD
inline constexpr std::string_view kSlurmSocket = "slurm-socket";  // PMI_FD, from slurmstepd
inline constexpr std::string_view kPort = "port";                 // PMI_PORT and PMI_ID
inline constexpr std::string_view kSlurmLibrary = "slurm-library";
inline constexpr std::string_view kCrayLibrary = "cray-library";

}  // namespace nabe::net::pmi
