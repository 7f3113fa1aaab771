// Joining and leaving the job, and this rank's place in it. Whoever joined the job finalises it.
#pragma once

#include "types.hpp"

namespace nabe::inline v0 {

struct JobOptions {
  size_t segment_bytes = size_t{64} << 20;  // backed only where touched; zero attaches none
  Rank ranks = 0;                           // to start, if no launcher has; zero is the setting
};

class Job {
 public:
  // Collective. If the process has joined already, as under gex_Client_Init or the testing kit,
  // this only attaches a segment where there is none.
  explicit Job(JobOptions options = {}, bool threaded = GASNET_HIDDEN_AM_CONCURRENCY_LEVEL)
      : joined_(nabe_cxx_join(options.segment_bytes, options.ranks, threaded)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // Collective. Handles all messages still in flight, and returns to the program.
  ~Job() {
    if (!scope_.ends_normally("the nabe::Job")) return;
    joined_ ? nabe_cxx_finalize() : nabe_cxx_quiesce("nabe::Job::~Job");
  }

 private:
  bool joined_;
  detail::CollectiveScope scope_;
};

namespace detail {

inline gex_TM_t world(const char* call) { return nabe_world ? nabe_world : nabe_cxx_world(call); }

inline std::span<const Rank> mates(decltype(gex_System_QueryHostInfo) query, const char* call) {
  world(call);
  gex_RankInfo_t* ranks = nullptr;
  Rank count = 0;
  query(&ranks, &count, nullptr);
  return {&ranks->gex_jobrank, count};
}

}  // namespace detail

inline Rank rank() { return detail::world("nabe::rank")->_rank; }
inline Rank size() { return detail::world("nabe::size")->_size; }

// The ranks that share memory with this one, and those on its host. Both ascend, and include it.
inline std::span<const Rank> neighborhood() {
  return detail::mates(gex_System_QueryNbrhdInfo, "nabe::neighborhood");
}
inline std::span<const Rank> host() {
  return detail::mates(gex_System_QueryHostInfo, "nabe::host");
}

// Collective over the job. Returns once every message sent so far, and every reply, is handled.
inline void quiesce() { nabe_cxx_quiesce("nabe::quiesce"); }

}  // namespace nabe::inline v0
