// Asks a rank to work on its own segment. Across the network it does so on arrival, whether or not
// it polls; a neighbour whose segment is not mapped here does so in its next poll.
#pragma once

#include <functional>

#include "core/am/send.h"
#include "core/link/link.h"
#include "core/rma/servers.h"

namespace nabe::rma {

struct Errand {
  Service service;
  size_t answer_size = 0;
  Counter* done = nullptr;
  std::function<void(Bytes answer)> take = {};  // runs on any thread, before `done` falls
};

// Returns false only if it was immediate and found no room. `request` may be reused on return.
bool ask(const Target& target, link::Body request, Errand errand, const am::SendOptions& options);

// Registers the handlers for neighbours' errands, and gives the link its part.
void open_services(link::Clerks& clerks);

}  // namespace nabe::rma
