
#include <nabe/cxx/entries.hpp>

#include <cstdarg>

#include "core/api/gex/front.h"

using namespace nabe;

void nabe_cxx_fail(const char* call, const char* format, ...) {
  std::array<char, 512> text;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  fail(call, "%s", text.data());
}

bool nabe_cxx_join(size_t segment_bytes, uint32_t ranks, bool threaded) {
  constexpr const char* kCall = "nabe::Job";
  const bool joins = !has_started();
  if (joins) gex::start_client("nabe", 0, threaded, kCall, ranks);
  enter(kCall);
  if (segment_bytes != 0 && !context().segments.first_endpoint().segment) {
    // A size that rounding would wrap around is refused as it stands.
    const size_t bytes = std::max(pshm::round_up(segment_bytes, GASNET_PAGESIZE), segment_bytes);
    if (gex::refusable(kCall, [&] { gex::attach_segment(bytes, kCall); }) != GASNET_OK) {
      fail(kCall, "a rank cannot have its segment; ask for less in JobOptions::segment_bytes");
    }
  }
  return joins;
}

void nabe_cxx_finalize() { context().finalize("nabe::Job::~Job"); }
void nabe_cxx_quiesce(const char* call) { context().quiesce({coll::Purpose::kQuiesce, call}); }

// The rank goes on for NABE_EXIT_GRACE, so that its catch block can say what went wrong.
void nabe_cxx_abandon(const char* what) {
  if (has_started() && context().job.host_state().decide({1, false}, context().job.rank())) {
    warn(nullptr, format_text("an exception destroyed %s, so the job ends", what));
  }
  // Even if the program then returns zero.
  [[maybe_unused]] static const int hooked =
      std::atexit([] { fail(nullptr, "an exception ended the job"); });
}

gex_TM_t nabe_cxx_world(const char* call) {
  if (!has_started()) fail(call, "this process has not joined a job; create a nabe::Job first");
  return nabe_world;
}
