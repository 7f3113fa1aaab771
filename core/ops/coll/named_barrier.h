// GASNet-1's split-phase barrier, in which ranks may give a name that must match.
// It is a reduction of the names, so every rank learns the same outcome.
#pragma once

#include "core/ops/coll/scheduler.h"

namespace nabe::coll {

class NamedBarrier {
 public:
  struct Name {
    enum State : int32_t { kAnonymous, kNamed, kMismatch };
    State state = kAnonymous;
    int32_t id = 0;
  };

  NamedBarrier(Engine& engine, Scheduler& scheduler) : engine_(engine), scheduler_(scheduler) {}

  void notify(Group& group, Name name, const char* call);
  // Each takes the name that the rank gives now, and ends the barrier: true if all names matched.
  bool wait(Name name, const char* call);
  std::optional<bool> test(Name name, const char* call);
  // Of the last barrier.
  Name agreed() const { return agreed_; }

 private:
  void require_open(bool open, const char* call) const;
  bool conclude(Name name);

  Engine& engine_;
  Scheduler& scheduler_;
  bool open_ = false;
  Handle event_;
  Name mine_;
  Name agreed_;
};

}  // namespace nabe::coll
