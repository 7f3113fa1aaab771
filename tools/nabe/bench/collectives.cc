// Barriers, broadcasts and reductions, over the whole job or over many small teams at once.
#include "tools/nabe/bench/workspace.h"
// GASNet wants gasnetex.h first.
#include <gasnet_coll.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace nabe::bench {
namespace {

constexpr gex_Rank_t kWholeJob = 0;

// This rank's team, when the job is cut into teams of `members` consecutive ranks.
class Team {
 public:
  Team(const Workspace& workspace, gex_Rank_t members)
      : handle(workspace.world), own_(members != kWholeJob) {
    if (!own_) return;
    const int color = static_cast<int>(workspace.rank / members);
    const size_t wanted = gex_TM_Split(&handle, workspace.world, color, 0, nullptr, 0,
                                       GEX_FLAG_TM_SCRATCH_SIZE_RECOMMENDED);
    gex_TM_Split(&handle, workspace.world, color, 0, workspace.scratch(),
                 std::clamp<size_t>(wanted, 1, Workspace::kScratchBytes), 0);
  }
  Team(const Team&) = delete;
  ~Team() {
    gex_Memvec_t scratch;
    if (own_) gex_TM_Destroy(handle, &scratch, 0);
  }

  gex_Rank_t rank() const { return gex_TM_QueryRank(handle); }
  gex_Rank_t size() const { return gex_TM_QuerySize(handle); }

  gex_TM_t handle;

 private:
  bool own_;
};

class Barrier final : public Trial {
 public:
  Barrier(Workspace& workspace, size_t /*bytes*/, gex_Rank_t members)
      : workspace_(workspace), team_(workspace, members) {
    workspace.reset(sizeof(gex_RMA_Value_t));
  }

  void run(uint64_t count) override {
    repeat(count, [this] { gex_Event_Wait(gex_Coll_BarrierNB(team_.handle, 0)); });
  }

  // What a member wrote before a barrier is there after it.
  bool verify() override {
    const gex_Rank_t next =
        gex_TM_TranslateRankToJobrank(team_.handle, (team_.rank() + 1) % team_.size());
    gex_RMA_PutBlockingVal(workspace_.world, next, workspace_.target(next), 1, 1, 0);
    run(1);
    return *workspace_.target(workspace_.rank) == std::byte{1};
  }

 private:
  Workspace& workspace_;
  const Team team_;
};

class Split final : public Trial {
 public:
  Split(Workspace& workspace, size_t /*bytes*/) : workspace_(workspace) {}

  void run(uint64_t count) override {
    repeat(count, [this] { correct_ &= Team(workspace_, 2).rank() == workspace_.rank % 2; });
  }
  bool verify() override { return correct_; }

 private:
  Workspace& workspace_;
  bool correct_ = true;
};

// A collective from the source area to the target area.
class Transfer : public Trial {
 protected:
  Transfer(Workspace& workspace, size_t bytes, gex_Rank_t members)
      : team_(workspace, members),
        bytes_(bytes),
        from_(workspace.source(workspace.rank)),
        to_(workspace.target(workspace.rank)) {}

  const Team team_;
  const size_t bytes_;
  void* const from_;
  void* const to_;
};

class Broadcast final : public Transfer {
 public:
  Broadcast(Workspace& workspace, size_t bytes, gex_Rank_t members)
      : Transfer(workspace, bytes, members) {
    workspace.reset(bytes);
  }

  void run(uint64_t count) override {
    repeat(count, [this] {
      gex_Event_Wait(gex_Coll_BroadcastNB(team_.handle, 0, to_, from_, bytes_, 0));
    });
  }
  bool verify() override { return std::memcmp(to_, from_, bytes_) == 0; }
};

// Composes the maps x -> ax + b that the halves of each word hold: associative, not commutative.
constexpr uint64_t compose(uint64_t left, uint64_t right) {
  const uint64_t factor = right >> 32;
  return (left >> 32) * factor << 32 | static_cast<uint32_t>(left * factor + right);
}

template <class T>
T combine(gex_OP_t op, T left, T right) {
  if constexpr (std::is_integral_v<T>) {
    if (op == GEX_OP_AND) return left & right;
    if (op == GEX_OP_OR) return left | right;
    if (op == GEX_OP_XOR) return left ^ right;
    if (op == GEX_OP_USER_NC) return static_cast<T>(compose(left, right));
  }
  if (op == GEX_OP_MULT) return left * right;
  if (op == GEX_OP_MIN) return std::min(left, right);
  return op == GEX_OP_MAX ? std::max(left, right) : left + right;
}

template <gex_OP_t kOp>
void combine_words(const void* left, void* right, size_t count, const void* /*data*/) {
  auto* words = static_cast<uint64_t*>(right);
  for (size_t i = 0; i < count; ++i) {
    words[i] = combine(kOp, static_cast<const uint64_t*>(left)[i], words[i]);
  }
}

struct Recipe {
  gex_DT_t type = GEX_DT_DBL;
  gex_OP_t op = GEX_OP_ADD;
  gex_Rank_t members = kWholeJob;
  bool to_all = true;
  gex_Coll_ReduceFn_t function = nullptr;
};

template <class T>
class Reduction final : public Transfer {
 public:
  Reduction(Workspace& workspace, size_t bytes, Recipe recipe)
      : Transfer(workspace, bytes, recipe.members), recipe_(recipe), count_(bytes / sizeof(T)) {
    std::array<T, kPeriod> mine;
    for (size_t i = 0; i < kPeriod; ++i) {
      mine[i] = operand(team_.rank(), i);
      expected_[i] = operand(0, i);
      for (gex_Rank_t rank = 1; rank < team_.size(); ++rank) {
        expected_[i] = combine(recipe.op, expected_[i], operand(rank, i));
      }
    }
    for (size_t at = 0; at < count_; at += kPeriod) {
      std::copy_n(mine.begin(), std::min(kPeriod, count_ - at), static_cast<T*>(from_) + at);
    }
    std::memset(to_, 0xff, bytes);
  }

  void run(uint64_t count) override {
    repeat(count, [this] {
      const auto [type, op, members, to_all, function] = recipe_;
      gex_Event_Wait(to_all ? gex_Coll_ReduceToAllNB(team_.handle, to_, from_, type, sizeof(T),
                                                     count_, op, function, nullptr, 0)
                            : gex_Coll_ReduceToOneNB(team_.handle, 0, to_, from_, type, sizeof(T),
                                                     count_, op, function, nullptr, 0));
    });
  }

  bool verify() override {
    for (size_t at = 0; (recipe_.to_all || team_.rank() == 0) && at < count_; at += kPeriod) {
      const T* got = static_cast<const T*>(to_) + at;
      if (!std::equal(got, got + std::min(kPeriod, count_ - at), expected_.begin())) return false;
    }
    return true;
  }

 private:
  static constexpr size_t kPeriod = 61;

  // Small enough that every result is exact, in any order.
  T operand(gex_Rank_t rank, size_t index) const {
    const uint64_t bits = scatter(rank * kPeriod + index);
    if (recipe_.op == GEX_OP_MULT)
      return static_cast<T>(rank == index % team_.size() ? index + 2 : 1);
    return static_cast<T>(recipe_.op == GEX_OP_USER_NC ? bits | uint64_t{1} << 32 : bits >> 58);
  }

  const Recipe recipe_;
  const size_t count_;
  std::array<T, kPeriod> expected_;
};

template <class T>
Kernel reduction(const std::string& name, const char* group, const std::string& meaning,
                 const Recipe& recipe, unsigned traits = 0) {
  return {name,    group,
          meaning, {sizeof(T), kLargestSize, sizeof(T)},
          traits,  maker<Reduction<T>>(recipe)};
}

template <class T>
void add_every_operation(Kernels& kernels, const std::string& type_name, gex_DT_t type) {
  const auto add = [&](const std::string& name, gex_OP_t op) {
    kernels.push_back(reduction<T>("reduce_" + type_name + "_" + name, "reduce",
                                   "Reduction to all: " + name + " of " + type_name, {type, op}));
  };
  add("add", GEX_OP_ADD);
  add("mult", GEX_OP_MULT);
  add("min", GEX_OP_MIN);
  add("max", GEX_OP_MAX);
  if (std::is_floating_point_v<T>) return;
  add("and", GEX_OP_AND);
  add("or", GEX_OP_OR);
  add("xor", GEX_OP_XOR);
}

void add_on_teams(Kernels& kernels, const std::string& prefix, gex_Rank_t members) {
  const bool whole = members == kWholeJob;
  const char* group = whole ? "coll" : "team";
  const std::string where = whole ? "" : ", in teams of " + std::to_string(members) + " at once";
  const unsigned traits = whole ? kQuick : 0U;
  kernels.push_back(
      {prefix + "barrier", group, "Barrier" + where, only(0), traits, maker<Barrier>(members)});
  kernels.push_back(
      {prefix + "broadcast", group, "Broadcast" + where, {}, traits, maker<Broadcast>(members)});
  kernels.push_back(reduction<double>(prefix + "reduce", group, "Sum of doubles, to one" + where,
                                      {.members = members, .to_all = false}, traits));
  kernels.push_back(reduction<double>(prefix + "allreduce", group, "Sum of doubles, to all" + where,
                                      {.members = members}, traits));
}

}  // namespace

void add_collective_kernels(Kernels& kernels) {
  add_on_teams(kernels, "coll_", kWholeJob);
  add_on_teams(kernels, "team_2_", 2);
  add_on_teams(kernels, "team_3_", 3);
  kernels.push_back({"team_split", "team", "Splitting the job into pairs, and destroying them",
                     only(0), 0, maker<Split>()});
  add_every_operation<int32_t>(kernels, "i32", GEX_DT_I32);
  add_every_operation<uint32_t>(kernels, "u32", GEX_DT_U32);
  add_every_operation<int64_t>(kernels, "i64", GEX_DT_I64);
  add_every_operation<uint64_t>(kernels, "u64", GEX_DT_U64);
  add_every_operation<float>(kernels, "float", GEX_DT_FLT);
  add_every_operation<double>(kernels, "double", GEX_DT_DBL);
  kernels.push_back(reduction<uint64_t>(
      "reduce_user", "reduce", "Reduction to all, by the caller's function",
      {.type = GEX_DT_USER, .op = GEX_OP_USER, .function = combine_words<GEX_OP_USER>}));
  kernels.push_back(reduction<uint64_t>(
      "reduce_user_ordered", "reduce", "Reduction to all, by a function that does not commute",
      {.type = GEX_DT_USER, .op = GEX_OP_USER_NC, .function = combine_words<GEX_OP_USER_NC>}));
}

}  // namespace nabe::bench
