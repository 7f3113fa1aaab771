// All of a rank's state for one job. The Context builds the parts from the lowest layer up, gives
// each what it needs of those below, and takes them down in reverse. Only the fronts see it whole.
#pragma once

#include "core/ops/am2/endpoints.h"
#include "core/ops/coll/named_barrier.h"
#include "core/ops/segment/segments.h"
#include "core/ops/vis/vis.h"
#include "core/progress/pollers.h"

namespace nabe {

struct StartOptions {
  const char* call;
  bool threaded = false;       // the program allows handlers on the library's threads
  bool defer_pollers = false;  // it will start them itself
  uint32_t ranks = 0;          // to start if no launcher has; zero leaves it to the setting
  std::optional<MemoryShare> max_segment = {};  // instead of the default
};

class Context final : private Receiver {
 public:
  enum class Stage { kNone, kJoined, kStarting, kStarted, kFinalized };

  // The process has at most one, at a fixed address, so that the fastest paths load no pointer to
  // it. It is not destroyed at exit, when other threads and exit handlers may still use it.
  static Stage stage() { return stage_; }
  // Collective, before start(): joins a job that the program hosts. Throws.
  static void join(Fences& programs);
  // Collective. Returns once every rank has started and can be reached, or ends the job.
  static void start(const StartOptions& options);
  // Collective, in a hosted job. Finalizes, and destroys the Context, so that another may follow.
  static void leave(const char* call);

  explicit Context(std::unique_ptr<Job> joined);

  // Collective. Returns once every message in flight, and every reply to one, has been handled.
  void quiesce(const Caller& caller);
  // Collective. Quiesces, and closes the library; the program goes on.
  void finalize(const char* call);
  // For a front's own state: runs `undo` when the job is left, before the parts go.
  void when_left(std::function<void()> undo);

 private:
  friend class ShmReader<Context>;

  std::unique_ptr<Job> job_;
  pshm::Mapping mailboxes_;
  ShmReader<Context> reader_{*this};

 public:
  Job& job = *job_;
  Lifetime lifetime;
  HangDetector hangs{job.host_state(), job.rank(), [this] { lifetime.abandon_exit_handlers(); }};
  Directory directory{job};
  Engine engine;
  DeferredWork deferred{engine};
  Pollers pollers{engine};
  Transports transports{job, lifetime, directory, engine, deferred, *this};
  device::Devices devices{job, engine, transports};
  rma::RemoteOperations operations{hangs, directory, engine, transports, devices};
  rma::Rma rma{directory, engine, transports, devices, operations};
  am::Handlers handlers{directory};
  am::Messenger messenger{hangs, directory, engine, transports, handlers, rma};
  am2::Endpoints am2{directory, deferred, messenger};
  vis::Transfers vis{directory, deferred, operations, rma, messenger};
  coll::Scheduler collectives{job, hangs, directory, engine, transports};
  coll::NamedBarrier named_barrier{engine, collectives};
  Teams teams{job, directory, collectives};
  DeviceSegments device_segments{job, directory, engine, transports, devices, operations};
  Segments segments{job, directory, transports, teams, devices, device_segments};

  unsigned polling_threads = 0;
  uint64_t smallest_segment_offer = 0;  // among all ranks

 private:
  // Where what arrives goes.
  void deliver(pshm::Message message) override { handlers.deliver(message); }
  bool serve(Rank source, uint64_t tag, Bytes request, std::vector<std::byte>& answer) override {
    return operations.serve(source, tag, request, answer);
  }
  size_t take_answer(Rank source, uint64_t tag, Bytes answer) override {
    return operations.take_answer(source, tag, answer);
  }
  void take_post(Bytes message) override { collectives.messages().receive(message); }
  uint64_t collectives_begun(uint32_t address) override {
    return collectives.messages().collectives_begun(address);
  }

  void connect(const StartOptions& options);
  void make_first_contact(const char* call);
  Activity observe();
  void stop_polling();

  static inline std::atomic<Stage> stage_ = Stage::kNone;
  Observer observer_;
  std::mutex undoing_;
  std::vector<std::function<void()>> undoings_;
};

union ContextStorage {
  constexpr ContextStorage() : none() {}
  ~ContextStorage() {}
  char none;
  Context context;
};
extern constinit ContextStorage context_storage;

// Only from Stage::kJoined on. A thread that has entered knows that.
inline Context& context() { return context_storage.context; }

// A front's one T for the job, which is made on first use.
template <class T>
T& per_job() {
  static constinit std::atomic<T*> instance = nullptr;
  static constinit std::mutex making;
  // The acquire pairs with the store below.
  if (T* made = instance.load(std::memory_order_acquire)) [[likely]]
    return *made;
  const std::lock_guard lock(making);
  if (!instance) {
    instance = new T;
    context().when_left([] { delete instance.exchange(nullptr); });
  }
  return *instance;
}

inline bool has_started() { return Context::stage() >= Context::Stage::kStarted; }
// The Context; or, if the rank has not started, fails `call`.
inline Context& started(const char* call) {
  if (!has_started()) fail(call, "called before gex_Client_Init");
  return context();
}

}  // namespace nabe
