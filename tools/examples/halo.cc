// Heat spreads over a torus, of which each rank has a band of rows. The rows just beyond a band
// are read in place when a neighbour has them, and fetched by RMA when another rank does.
#include <nabe/nabe.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace {

constexpr size_t kRows = 16;  // for each rank
constexpr size_t kWidth = 256;
constexpr int kSteps = 100;

// Each segment has two bands: steps read one and write the other, so one barrier a step is enough.
nabe::RemoteSpan<double> row_of(nabe::Rank rank, int step, size_t row) {
  return nabe::segment<double>(rank).subspan((step % 2 * kRows + row) * kWidth, kWidth);
}

class Halo {
 public:
  explicit Halo(nabe::RemoteSpan<double> row) {
    if (row.is_local()) {
      values_ = row.local();
    } else {
      copy_.resize(row.size());
      values_ = copy_;
      arrival_ = row.get_async(copy_);
    }
  }
  std::span<const double> wait() {
    arrival_.wait();
    return values_;
  }

 private:
  std::vector<double> copy_;
  std::span<const double> values_;
  nabe::Event arrival_;
};

}  // namespace

int main() {
  const nabe::Job job({.segment_bytes = 2 * kRows * kWidth * sizeof(double)});
  const nabe::Rank me = nabe::rank();
  const nabe::Rank ranks = nabe::size();
  const auto mine = [&](int step, size_t row) { return row_of(me, step, row).local(); };

  // A sine wave keeps its shape and fades at a known rate, which makes it a check.
  const double angle = 2 * std::numbers::pi / static_cast<double>(ranks * kRows);
  const auto exact = [&](int step, size_t row) {
    return std::pow((1 + std::cos(angle)) / 2, step) *
           std::sin(angle * static_cast<double>(me * kRows + row));
  };
  for (size_t row = 0; row < kRows; ++row) std::ranges::fill(mine(0, row), exact(0, row));

  for (int step = 0; step < kSteps; ++step) {
    const auto relax = [&](size_t row, std::span<const double> up, std::span<const double> down) {
      const std::span<double> old = mine(step, row);
      const std::span<double> next = mine(step + 1, row);
      for (size_t x = 0; x < kWidth; ++x) {
        next[x] = (up[x] + down[x] + old[(x + 1) % kWidth] + old[(x + kWidth - 1) % kWidth]) / 4;
      }
    };
    nabe::world().barrier();
    Halo above(row_of((me + ranks - 1) % ranks, step, kRows - 1));
    Halo below(row_of((me + 1) % ranks, step, 0));
    // The inner rows need no halo, so they overlap the transfers.
    for (size_t row = 1; row + 1 < kRows; ++row) {
      relax(row, mine(step, row - 1), mine(step, row + 1));
    }
    relax(0, above.wait(), mine(step, 1));
    relax(kRows - 1, mine(step, kRows - 2), below.wait());
  }

  double error = 0;
  for (size_t row = 0; row < kRows; ++row) {
    for (const double value : mine(kSteps, row)) {
      error = std::max(error, std::abs(value - exact(kSteps, row)));
    }
  }
  error = nabe::world().all_reduce(error, nabe::Max());
  if (me == 0) std::printf("%d steps on %u ranks: largest error %.1e\n", kSteps, ranks, error);
  return error < 1e-12 ? 0 : 1;
}
