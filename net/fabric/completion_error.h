// One entry from a completion queue's list of errors, in words.
#pragma once

#include <rdma/fi_eq.h>

#include <optional>
#include <string>

#include "net/fabric/operations.h"

namespace nabe::net::fabric {

struct CompletionError {
  // Empty if the queue has none. A TCP provider's own code says nothing more than the common one.
  static std::optional<CompletionError> read(fid_cq* queue, bool over_tcp);

  // Of a receive: whether a running rank of this job may have sent the packet. One that is too long
  // is a stranger's, and the sender of one that is cut short has gone.
  bool loses_packet() const;

  Operation* operation;  // may be null
  int code;
  std::string why;
};

}  // namespace nabe::net::fabric
