// Non-contiguous put and get. A mapped segment is copied run by run; otherwise small pieces are
// packed into a pipeline of packets and large ones go by RMA. Shapes are consumed before return.
#pragma once

#include "core/am/send.h"
#include "core/vis/shapes.h"

namespace nabe::vis {

enum class Direction { kPut, kGet };

// For the three shapes. Returns false only if it was immediate and found no room.
template <class Shape>
bool transfer(Direction direction, const Target& target, Shape& remote, Shape& local,
              const Completion& completion, const am::SendOptions& options);

inline constexpr size_t kMaxNotice = 127;

// Has this thread's next put followed by a Medium reply to `handler`; zero cancels that.
void notify_after_next_put(uint8_t handler, Bytes payload, const char* call);

}  // namespace nabe::vis
