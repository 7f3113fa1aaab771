// The things that can be timed. Everything in this folder uses only standard GASNet-EX calls and
// the C++ library, so it measures any implementation alike.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace nabe::bench {

inline constexpr size_t kLargestSize = size_t{64} << 20;
inline constexpr size_t kLargestTable = size_t{1} << 30;

class Workspace;

// One kernel at one size. Every rank makes it and calls each method, with a barrier in between.
class Trial {
 public:
  Trial() = default;
  Trial(const Trial&) = delete;
  virtual ~Trial() = default;

  // Performs `count` operations. When it has returned everywhere, they are complete.
  virtual void run(uint64_t count) = 0;
  // Whether all that this rank can see of the runs is right.
  virtual bool verify() = 0;
  // How many operations run(1) stands for.
  virtual uint32_t width() const { return 1; }
  // For a kernel that times only a part of its run: how long that part of the last took here.
  virtual std::optional<std::chrono::nanoseconds> timed_part() const { return std::nullopt; }
};

// The sizes that make sense for a kernel: the multiples of `unit` from `least` to `most`.
struct Sizes {
  size_t least = 1;
  size_t most = kLargestSize;
  size_t unit = 1;
};

constexpr Sizes only(size_t bytes) { return {bytes, bytes, 1}; }

enum Trait : unsigned {
  kQuick = 1,   // in the default run
  kPair = 2,    // between rank 0 and a peer, rather than among all ranks
  kSparse = 4,  // its data has gaps, and takes twice its size
  kTable = 8,   // its size is that of a table, of which an operation touches eight bytes
};

struct Kernel {
  bool has(Trait trait) const { return (traits & trait) != 0; }

  std::string name;
  std::string group;
  std::string meaning;
  Sizes sizes;
  unsigned traits;
  // Gives null, on every rank, if the library or the job cannot do it.
  std::function<std::unique_ptr<Trial>(Workspace&, size_t bytes)> make;
};

using Kernels = std::vector<Kernel>;

// A maker of T(workspace, bytes, extra...).
template <class T, class... Extra>
auto maker(Extra... extra) {
  return [=](Workspace& workspace, size_t bytes) -> std::unique_ptr<Trial> {
    return std::make_unique<T>(workspace, bytes, extra...);
  };
}

const Kernels& all_kernels();

// The parts of that list.
void add_message_kernels(Kernels& kernels);
void add_memory_kernels(Kernels& kernels);
void add_scatter_kernels(Kernels& kernels);
void add_atomic_kernels(Kernels& kernels);
void add_collective_kernels(Kernels& kernels);
void add_pause_kernels(Kernels& kernels);
void add_stencil_kernels(Kernels& kernels);
void add_hash_table_kernels(Kernels& kernels);

}  // namespace nabe::bench
