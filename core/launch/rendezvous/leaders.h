// What the leaders of several neighborhoods do once they have each other's records: they find the
// addresses at which their hosts reach each other, and form their tree.
#pragma once

#include "core/launch/rendezvous/leader_tree.h"
#include "core/launch/rendezvous/neighborhood_record.h"

namespace nabe {

// Collective over the leaders. Leaves each record with only its chosen address. Throws.
LeaderTree meet_leaders(std::vector<NeighborhoodRecord>& records, LeaderServer& server,
                        const Secret& secret, tcp::Timeout timeout);

}  // namespace nabe
