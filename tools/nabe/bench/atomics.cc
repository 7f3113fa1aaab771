// Remote atomics. Each adds one to a word, so the words must add up to the operations.
#include "tools/nabe/bench/table.h"
// GASNet wants gasnetex.h first.
#include <gasnet_ratomic.h>

#include <numeric>

namespace nabe::bench {
namespace {

class Domain {
 public:
  Domain(const Workspace& workspace, gex_DT_t type, gex_OP_t op) {
    gex_AD_Create(&handle, workspace.world, type, op, 0);
  }
  Domain(const Domain&) = delete;
  ~Domain() { gex_AD_Destroy(handle); }

  gex_AD_t handle = GEX_AD_INVALID;
};

template <class T, gex_OP_t kOp>
class Increments final : public Trial {
 public:
  Increments(Workspace& workspace, size_t bytes, bool contended)
      : workspace_(workspace),
        domain_(workspace, std::is_same_v<T, double> ? GEX_DT_DBL : GEX_DT_U64, kOp),
        contended_(contended),
        owner_(contended ? 0 : workspace.peer),
        word_(workspace.target(owner_)) {
    workspace.reset(bytes);
  }

  uint32_t width() const override { return contended_ ? workspace_.size : 1; }

  void run(uint64_t count) override {
    T next = total_;
    total_ += static_cast<T>(count * width());
    if (workspace_.rank != 0 && !contended_) return;
    gex_AD_t domain = domain_.handle;
    bool in_order = true;
    repeat(count, [&] {
      T found = next;
      if constexpr (kOp == GEX_OP_ADD) {
        gex_AD_OpNBI_U64(domain, nullptr, owner_, word_, kOp, 1, 0, 0);
      } else if constexpr (kOp == GEX_OP_FCAS) {
        gex_Event_Wait(gex_AD_OpNB_U64(domain, &found, owner_, word_, kOp, next, next + 1, 0));
      } else if constexpr (std::is_same_v<T, double>) {
        gex_Event_Wait(gex_AD_OpNB_DBL(domain, &found, owner_, word_, kOp, 1, 0, 0));
      } else {
        gex_Event_Wait(gex_AD_OpNB_U64(domain, &found, owner_, word_, kOp, 1, 0, 0));
      }
      in_order &= found >= next;
      next = found + 1;
    });
    gex_NBI_Wait(GEX_EC_RMW, 0);
    correct_ &= in_order && next <= total_;
  }

  bool verify() override {
    return correct_ && (workspace_.rank != owner_ || *static_cast<T*>(word_) == total_);
  }

 private:
  Workspace& workspace_;
  const Domain domain_;
  const bool contended_;
  const gex_Rank_t owner_;
  void* const word_;
  T total_ = 0;
  bool correct_ = true;
};

class RandomIncrements final : public TableTrial {
 public:
  RandomIncrements(Workspace& workspace, size_t bytes)
      : TableTrial(workspace, bytes), domain_(workspace, GEX_DT_U64, GEX_OP_ADD) {}

  void run(uint64_t count) override {
    visit(count, [this](uint64_t* word, uint64_t /*index*/) {
      gex_AD_OpNBI_U64(domain_.handle, nullptr, workspace_.peer, word, GEX_OP_ADD, 1, 0, 0);
    });
  }

  bool verify() override {
    return owned().empty() || std::reduce(owned().begin(), owned().end()) == visits_;
  }

 private:
  const Domain domain_;
};

}  // namespace

void add_atomic_kernels(Kernels& kernels) {
  const auto add = [&](const std::string& name, const char* meaning, unsigned traits,
                       decltype(Kernel::make) make) {
    const Sizes sizes = traits & kTable ? kTableSizes : only(sizeof(uint64_t));
    kernels.push_back({"atomic_" + name, "atomic", meaning, sizes, traits, std::move(make)});
  };
  add("fadd", "Fetch-and-add, then a wait", kPair | kQuick,
      maker<Increments<uint64_t, GEX_OP_FADD>>(false));
  add("fadd_double", "Floating-point fetch-and-add, then a wait", kPair,
      maker<Increments<double, GEX_OP_FADD>>(false));
  add("cas", "Compare-and-swap, then a wait", kPair | kQuick,
      maker<Increments<uint64_t, GEX_OP_FCAS>>(false));
  add("add_flood", "Stream of implicit adds", kPair | kQuick,
      maker<Increments<uint64_t, GEX_OP_ADD>>(false));
  add("contended", "Fetch-and-add on one word, by every rank", kQuick,
      maker<Increments<uint64_t, GEX_OP_FADD>>(true));
  add("random", "Adds at random places in a table of this size", kPair | kTable,
      maker<RandomIncrements>());
}

}  // namespace nabe::bench
