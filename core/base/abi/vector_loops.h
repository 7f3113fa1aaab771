// Which of the AVX2 loops are in use. Each is chosen for the processor as the library loads. Tests
// force both choices, so that every loop runs on any machine that has the instructions.
#pragma once

namespace nabe {

struct VectorLoops {
  bool for_copies;
  bool for_reductions;
};

extern VectorLoops vector_loops;

}  // namespace nabe
