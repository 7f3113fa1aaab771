#include "net/fabric/completion_error.h"

#include <cstdlib>

#include "net/fabric/handle.h"

namespace nabe::net::fabric {

std::optional<CompletionError> CompletionError::read(fid_cq* queue, bool over_tcp) {
  fi_cq_err_entry entry{};
  const ssize_t result = fi_cq_readerr(queue, &entry, 0);
  if (result == -FI_EAGAIN) return std::nullopt;
  check(result, "fi_cq_readerr");
  const int code = std::abs(entry.err);
  // Providers cancel what was queued on a connection that broke.
  std::string why = code == FI_ECANCELED ? "the connection was closed" : reason(-code);
  if (!over_tcp && entry.prov_errno != 0) {
    char text[256] = {};
    const char* detail = fi_cq_strerror(queue, entry.prov_errno, entry.err_data, text, sizeof text);
    if (detail && *detail && detail != why) why += std::string(" (") + detail + ")";
  }
  return CompletionError{static_cast<Operation*>(entry.op_context), code, why};
}

bool CompletionError::loses_packet() const {
  switch (code) {
    case FI_ETRUNC:
    case FI_EMSGSIZE:
    case FI_ECANCELED:
    case FI_ECONNABORTED:
    case FI_ECONNRESET:
    case FI_ENOTCONN:
    case FI_ESHUTDOWN:
    case EPIPE: return false;
    default: return true;
  }
}

}  // namespace nabe::net::fabric
