#include "core/job/steward.h"

namespace nabe {

void Steward::attend(const Coroner& coroner) {
  Lifeline* lifeline = lifeline_;
  std::vector<pollfd> set = {{desk_.fd(), POLLIN, 0}};
  if (lifeline) lifeline->add_descriptors(set);
  const std::chrono::milliseconds pause(roster_.records()[0].phase == Phase::kGone ? 2 : 40);
  poll(set.data(), set.size(), static_cast<int>(pause.count()));
  if (set[0].revents != 0) desk_.serve(roster_.file());

  for (Record& record : roster_.records()) {
    if (!record.presence.lost() || record.phase == Phase::kGone) continue;
    coroner.report_loss(roster_, record);
    roster_.depart(record);
  }

  const Census local = take_census(roster_);
  if (lifeline) {
    lifeline->attend(local);
  } else if (roster_.facts().members == roster_.facts().job_size) {
    if (local.present == kNoRank) roster_.finish();
  }
}

}  // namespace nabe
