// Contiguous put and get, where the inline copy does not apply. A transfer is a copy if the
// segment is mapped here, a shared packet if it is small and one of a burst, and otherwise RMA.
// device_rma.h has the routes for device memory.
// Each returns false only if it was immediate and found no room. The caller has entered.
#pragma once

#include "core/am/room.h"

namespace nabe::rma {

bool put(const Target& target, void* to, const void* from, size_t size,
         const Completion& completion, const am::SendOptions& options);
bool get(const Target& target, void* to, const void* from, size_t size, Counter& done,
         const am::SendOptions& options);

}  // namespace nabe::rma
