// What UCX has to say about a failure, as a sentence. UCX prints its errors and warnings on the
// program's standard output; those that Nabe's own calls cause are kept for the sentence instead.
// What UCX says to another user in the process, such as MPI, is left alone.
#pragma once

#include <ucs/type/status.h>

#include <string>

namespace nabe::net::ucx {

// Call it once, when UCX has been loaded.
void capture_own_log();

// Marks this thread's calls into UCX as Nabe's, for as long as it lives.
class OwnCalls {
 public:
  OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();
};

// The status in words, with the first error that UCX logged within this OwnCalls since last asked.
std::string reason(ucs_status_t status);
// Throws std::runtime_error unless the status is UCS_OK.
void check(ucs_status_t status, const char* call);

}  // namespace nabe::net::ucx
