// Two whole programs, in which heat spreads over a torus and each rank has a band of its rows. An
// operation is one step. The first is the halo example, in standard calls.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "tools/nabe/bench/workspace.h"

namespace nabe::bench {
namespace {

using Row = std::span<double>;

class Stencil : public Trial {
 public:
  // A sine wave keeps its shape and fades at a known rate.
  bool verify() override {
    for (size_t y = 0; y < rows_; ++y) {
      const auto is_wrong = [&](double value) { return !(std::abs(value - exact(y)) < 1e-9); };
      if (std::ranges::any_of(row(step_, y), is_wrong)) return false;
    }
    return true;
  }

 protected:
  // Steps read one of the two bands and write the other.
  Stencil(Workspace& workspace, size_t rows, size_t width)
      : workspace_(workspace),
        rows_(rows),
        width_(width),
        above_((workspace.rank + workspace.size - 1) % workspace.size),
        below_((workspace.rank + 1) % workspace.size) {}

  void start(double* bands) {
    bands_ = bands;
    for (size_t y = 0; y < rows_; ++y) std::ranges::fill(row(0, y), exact(y));
  }
  size_t offset(uint64_t step, size_t y) const { return (step % 2 * rows_ + y) * width_; }
  Row row(uint64_t step, size_t y) const { return {bands_ + offset(step, y), width_}; }

  void relax_inside() const {
    for (size_t y = 1; y + 1 < rows_; ++y) relax(y, row(step_, y - 1), row(step_, y + 1));
  }
  void relax_edges(Row above, Row below) const {
    relax(0, above, row(step_, 1));
    relax(rows_ - 1, row(step_, rows_ - 2), below);
  }

  Workspace& workspace_;
  const size_t rows_;
  const size_t width_;
  const gex_Rank_t above_;
  const gex_Rank_t below_;
  uint64_t step_ = 0;

 private:
  // The constant keeps a faded wave away from the slow numbers near zero.
  double exact(size_t y) const {
    const double angle = 2 * std::numbers::pi / static_cast<double>(workspace_.size * rows_);
    return 1 + std::pow((1 + std::cos(angle)) / 2, step_) *
                   std::sin(angle * static_cast<double>(workspace_.rank * rows_ + y));
  }
  void relax(size_t y, Row up, Row down) const {
    const Row old = row(step_, y);
    const Row next = row(step_ + 1, y);
    const size_t last = width_ - 1;
    next[0] = (up[0] + down[0] + old[1] + old[last]) / 4;
    for (size_t x = 1; x < last; ++x) next[x] = (up[x] + down[x] + old[x + 1] + old[x - 1]) / 4;
    next[last] = (up[last] + down[last] + old[0] + old[last - 1]) / 4;
  }

  double* bands_ = nullptr;
};

// A barrier, and then each rank reads the rows beyond its band: in place if it can, or by a get.
class Halo final : public Stencil {
 public:
  Halo(Workspace& workspace, size_t /*bytes*/)
      : Stencil(workspace, 16, 256), sides_{{side_of(above_, rows_ - 1), side_of(below_, 0)}} {
    start(reinterpret_cast<double*>(workspace.target(workspace.rank)));
  }

  void run(uint64_t count) override {
    for (const uint64_t end = step_ + count; step_ < end; ++step_) {
      workspace_.barrier();
      const Row above = fetch(sides_[0]);
      const Row below = fetch(sides_[1]);
      relax_inside();
      gex_NBI_Wait(GEX_EC_GET, 0);
      relax_edges(above, below);
    }
  }

 private:
  struct Side {
    gex_Rank_t rank;
    size_t y;
    double* bands;
    double* mapped;
    std::vector<double> copy;
  };

  Side side_of(gex_Rank_t rank, size_t y) const {
    return {rank, y, reinterpret_cast<double*>(workspace_.target(rank)),
            reinterpret_cast<double*>(workspace_.mapped_target(rank)), std::vector<double>(width_)};
  }
  Row fetch(Side& side) const {
    const size_t at = offset(step_, side.y);
    if (side.mapped) return {side.mapped + at, width_};
    gex_RMA_GetNBI(workspace_.world, side.copy.data(), side.rank, side.bands + at,
                   width_ * sizeof(double), 0);
    return side.copy;
  }

  std::array<Side, 2> sides_;
};

// Each rank puts its edges and then a flag, and waits only for the two beside it. Its work in a
// step is from 1 to 16 sweeps, at random.
class Uneven final : public Stencil {
 public:
  Uneven(Workspace& workspace, size_t /*bytes*/)
      : Stencil(workspace, 256, kWidth),
        bands_(2 * rows_ * kWidth),
        mine_(*new (workspace.target(workspace.rank)) Inlets()),
        to_above_(&(*reinterpret_cast<Inlets*>(workspace.target(above_)))[1]),
        to_below_(&(*reinterpret_cast<Inlets*>(workspace.target(below_)))[0]) {
    start(bands_.data());
  }

  void run(uint64_t count) override {
    gex_TM_t world = workspace_.world;
    for (const uint64_t end = step_ + count; step_ < end; ++step_) {
      const size_t turn = step_ % 2;
      gex_RMA_PutNBI(world, above_, &to_above_->rows[turn], row(step_, 0).data(), sizeof(Edge),
                     GEX_EVENT_DEFER, 0);
      gex_RMA_PutNBI(world, below_, &to_below_->rows[turn], row(step_, rows_ - 1).data(),
                     sizeof(Edge), GEX_EVENT_DEFER, 0);
      gex_NBI_Wait(GEX_EC_PUT, 0);
      gex_RMA_PutNBIVal(world, above_, &to_above_->steps, step_ + 1, sizeof step_, 0);
      gex_RMA_PutNBIVal(world, below_, &to_below_->steps, step_ + 1, sizeof step_, 0);
      for (Inlet& inlet : mine_) GASNET_BLOCKUNTIL(std::atomic_ref(inlet.steps) > step_);
      relax_edges(mine_[0].rows[turn], mine_[1].rows[turn]);
      const uint64_t draw = scatter(step_ % kPeriod * workspace_.size + workspace_.rank);
      repeat(1 + (draw >> 60), [this] { relax_inside(); });
    }
    gex_NBI_Wait(GEX_EC_PUT, 0);
  }

 private:
  static constexpr size_t kWidth = 1024;
  static constexpr uint64_t kPeriod = 8;  // so that every batch has much the same work
  using Edge = std::array<double, kWidth>;
  struct Inlet {
    std::array<Edge, 2> rows;
    alignas(128) uint64_t steps;
  };
  using Inlets = std::array<Inlet, 2>;  // from above, and from below

  std::vector<double> bands_;
  Inlets& mine_;
  Inlet* const to_above_;
  Inlet* const to_below_;
};

}  // namespace

void add_stencil_kernels(Kernels& kernels) {
  kernels.push_back({"program_halo", "program",
                     "A step of the halo example, with 16 rows of 256 values on each rank", only(0),
                     0, maker<Halo>()});
  kernels.push_back({"program_uneven", "program",
                     "A step of a stencil whose ranks have uneven work, and wait for flags",
                     only(0), 0, maker<Uneven>()});
}

}  // namespace nabe::bench
