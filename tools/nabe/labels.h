// `nabe run --label`: passes on the ranks' output in whole lines, each prefixed by its rank.
// A process of its own does it, so what was written arrives however the launcher ends.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <vector>

#include "core/base/limits.h"
#include "pshm/region.h"

namespace nabe::command {

class Labels {
 public:
  explicit Labels(Rank ranks);
  Labels(const Labels&) = delete;
  // Returns once all that the ranks wrote has been passed on.
  ~Labels();

  // In a new rank: redirects its standard output and error.
  void attach(Rank rank);

 private:
  std::vector<pshm::Descriptor> inlets_;  // two a rank
  pshm::Descriptor job_alive_;
  rlimit descriptor_limit_ = {};
  pid_t relay_ = -1;
};

}  // namespace nabe::command
