// Strided, indexed and vector put and get. On both sides each piece is followed by a gap as large.
#include "tools/nabe/bench/workspace.h"
// GASNet wants gasnetex.h first.
#include <gasnet_vis.h>

#include <algorithm>

namespace nabe::bench {
namespace {

// Keeps the lists of the indexed and vector forms to 16 MiB.
constexpr size_t kMostListed = size_t{1} << 19;

enum Form { kStrided, kIndexed, kVector };

class Scatter final : public Trial {
 public:
  Scatter(Workspace& workspace, size_t bytes, Form form, bool puts, size_t piece)
      : workspace_(workspace),
        form_(form),
        puts_(puts),
        piece_(piece),
        pieces_(bytes / piece),
        from_(list(workspace.source(puts ? 0 : workspace.peer))),
        to_(list(workspace.target(puts ? workspace.peer : 0))) {
    workspace.reset(2 * bytes);
  }

  void run(uint64_t count) override {
    if (workspace_.rank == 0) repeat(count, [this] { puts_ ? put() : get(); });
  }

  bool verify() override {
    if (workspace_.rank != (puts_ ? workspace_.peer : 0)) return true;
    const std::byte* sent = workspace_.source(workspace_.rank);
    const std::byte* got = workspace_.target(workspace_.rank);
    std::byte wrong{0};
    for (size_t at = 0; at < 2 * piece_ * pieces_; at += 2 * piece_) {
      for (size_t i = at; i < at + piece_; ++i) wrong |= (got[i] ^ sent[i]) | got[i + piece_];
    }
    return wrong == std::byte{0};
  }

 private:
  struct Side {
    void* base;
    std::vector<void*> addresses = {};
    std::vector<gex_Memvec_t> vectors = {};
  };

  Side list(std::byte* base) const {
    Side side = {base};
    for (size_t i = 0; workspace_.rank == 0 && form_ != kStrided && i < pieces_; ++i) {
      std::byte* address = base + 2 * piece_ * i;
      if (form_ == kIndexed) side.addresses.push_back(address);
      if (form_ == kVector) side.vectors.push_back({address, piece_});
    }
    return side;
  }

  void put() const {
    gex_TM_t team = workspace_.world;
    const gex_Rank_t peer = workspace_.peer;
    if (form_ == kStrided) {
      gex_VIS_StridedPutBlocking(team, peer, to_.base, &stride_, from_.base, &stride_, piece_,
                                 &pieces_, 1, 0);
    } else if (form_ == kIndexed) {
      gex_VIS_IndexedPutBlocking(team, peer, pieces_, to_.addresses.data(), piece_, pieces_,
                                 from_.addresses.data(), piece_, 0);
    } else {
      gex_VIS_VectorPutBlocking(team, peer, pieces_, to_.vectors.data(), pieces_,
                                from_.vectors.data(), 0);
    }
  }

  void get() const {
    gex_TM_t team = workspace_.world;
    const gex_Rank_t peer = workspace_.peer;
    if (form_ == kStrided) {
      gex_VIS_StridedGetBlocking(team, to_.base, &stride_, peer, from_.base, &stride_, piece_,
                                 &pieces_, 1, 0);
    } else if (form_ == kIndexed) {
      gex_VIS_IndexedGetBlocking(team, pieces_, to_.addresses.data(), piece_, peer, pieces_,
                                 from_.addresses.data(), piece_, 0);
    } else {
      gex_VIS_VectorGetBlocking(team, pieces_, to_.vectors.data(), peer, pieces_,
                                from_.vectors.data(), 0);
    }
  }

  Workspace& workspace_;
  const Form form_;
  const bool puts_;
  const size_t piece_;
  const size_t pieces_;
  const ptrdiff_t stride_ = 2 * static_cast<ptrdiff_t>(piece_);
  const Side from_;
  const Side to_;
};

Kernel scatter_kernel(Form form, bool puts, size_t piece) {
  const std::string shape = form == kStrided ? "strided" : form == kIndexed ? "indexed" : "vector";
  const std::string verb = puts ? "put" : "get";
  const size_t most = form == kStrided ? kLargestSize : std::min(kLargestSize, kMostListed * piece);
  return {"vis_" + shape + "_" + verb + "_" + std::to_string(piece),
          "vis",
          "Blocking " + shape + " " + verb + ", in pieces of " + std::to_string(piece) + " bytes",
          {piece, most, piece},
          kPair | kSparse | (puts && piece == 8 ? kQuick : 0U),
          maker<Scatter>(form, puts, piece)};
}

}  // namespace

void add_scatter_kernels(Kernels& kernels) {
  for (const Form form : {kStrided, kIndexed, kVector}) {
    for (const bool puts : {true, false}) {
      for (const size_t piece : {3, 8, 256}) kernels.push_back(scatter_kernel(form, puts, piece));
    }
  }
}

}  // namespace nabe::bench
