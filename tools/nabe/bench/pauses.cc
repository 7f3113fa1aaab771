// An exchange with a rank that has been waiting while rank 0 computed. The computing is not timed.
#include <array>

#include "tools/nabe/bench/workspace.h"

namespace nabe::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

enum Handler : gex_AM_Index_t { kOnPing = kFirstPauseHandler, kOnPong };
enum Exchange { kFlag, kRoundTrip, kBarriers };

std::atomic<uint64_t> messages;

void on_ping(gex_Token_t token) {
  gex_AM_ReplyShort0(token, kOnPong, 0);
  ++messages;
}
void on_pong(gex_Token_t /*token*/) { ++messages; }

class AfterPause final : public Trial {
 public:
  AfterPause(Workspace& workspace, size_t /*bytes*/, Exchange exchange, Clock::duration pause)
      : workspace_(workspace),
        exchange_(exchange),
        pause_(pause),
        takes_part_(exchange == kBarriers || workspace.rank == 0 ||
                    workspace.rank == workspace.peer),
        partner_(workspace.rank == 0 ? workspace.peer : 0),
        flag_(*reinterpret_cast<uint64_t*>(workspace.target(workspace.rank))),
        partners_flag_(workspace.target(partner_)) {
    flag_ = messages = 0;
  }

  void run(uint64_t count) override {
    timed_ = {};
    for (uint64_t i = 0; takes_part_ && i < count; ++i) {
      Clock::time_point start = Clock::now();
      const Clock::time_point computed = start + pause_;
      while (workspace_.rank == 0 && start < computed) start = Clock::now();
      exchange();
      if (workspace_.rank == 0) timed_ += Clock::now() - start;
    }
  }
  std::optional<std::chrono::nanoseconds> timed_part() const override { return timed_; }

  bool verify() override {
    return flag_ == (exchange_ == kFlag ? turn_ : 0) &&
           messages == (exchange_ == kRoundTrip ? turn_ : 0);
  }

 private:
  void exchange() {
    const bool starts = workspace_.rank == 0;
    ++turn_;
    if (exchange_ == kFlag) {
      if (!starts) GASNET_BLOCKUNTIL(flag_ >= turn_);
      gex_RMA_PutBlockingVal(workspace_.world, partner_, partners_flag_, turn_, sizeof turn_, 0);
      if (starts) GASNET_BLOCKUNTIL(flag_ >= turn_);
    } else if (exchange_ == kRoundTrip) {
      if (starts) gex_AM_RequestShort0(workspace_.world, partner_, kOnPing, 0);
      GASNET_BLOCKUNTIL(messages >= turn_);
    } else {
      repeat(2, [this] { workspace_.barrier(); });
    }
  }

  Workspace& workspace_;
  const Exchange exchange_;
  const Clock::duration pause_;
  const bool takes_part_;
  const gex_Rank_t partner_;
  const std::atomic_ref<uint64_t> flag_;
  std::byte* const partners_flag_;
  uint64_t turn_ = 0;
  Clock::duration timed_ = {};
};

}  // namespace

void register_pause_handlers(gex_EP_t endpoint) {
  std::array table = {handler_entry(kOnPing, on_ping, GEX_FLAG_AM_SHORT),
                      handler_entry(kOnPong, on_pong, GEX_FLAG_AM_SHORT)};
  gex_EP_RegisterHandlers(endpoint, table.data(), table.size());
}

void add_pause_kernels(Kernels& kernels) {
  using Pause = std::pair<std::string, Clock::duration>;
  for (const auto& [text, pause] : {Pause{"100us", 100us}, {"3ms", 3ms}, {"30ms", 30ms}}) {
    const auto add = [&](Exchange exchange, const std::string& name, const std::string& meaning) {
      kernels.push_back({name + text, "pause", meaning + text, only(0),
                         (exchange == kBarriers ? 0U : kPair) | (pause == 3ms ? kQuick : 0U),
                         maker<AfterPause>(exchange, pause)});
    };
    add(kFlag, "pause_flag_", "A flag put and answered, after rank 0 has computed for ");
    add(kRoundTrip, "pause_round_trip_", "A Short's round trip, after rank 0 has computed for ");
    add(kBarriers, "pause_barriers_", "Two barriers, after rank 0 has computed for ");
  }
}

}  // namespace nabe::bench
