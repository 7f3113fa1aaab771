// `nabe doctor` as a job. Each neighborhood's first rank says what it uses, and tests its path to
// the others'. A path that is blocked is reported, and holds nothing else up.
#include <fmt/core.h>
#include <gasnet_tools.h>
#include <nabe/layout.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/base/stopwatch.h"
#include "tools/nabe/client.h"
#include "tools/nabe/doctor.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using namespace std::chrono_literals;

// Shorter than the time after which a plugin gives a silent peer up, and ends the job.
constexpr auto kTimeToAnswer = 6s;
constexpr size_t kMostPaths = 64;  // from each neighborhood
constexpr size_t kBlock = size_t{1} << 20;
constexpr int kRoundTrips = 20;
enum Handler : gex_AM_Index_t { kQuestion = GEX_AM_INDEX_BASE, kAnswer };

struct Path {
  gex_Rank_t peer;
  bool answered = false;
  bool intact = true;
  Clock::duration round_trip = Clock::duration::max();
  Clock::duration block_time = {};
};

class PathTest {
 public:
  explicit PathTest(gex_TM_t world) : world_(world) {
    const auto on_question = [](gex_Token_t token, gex_AM_Arg_t path) {
      gex_AM_ReplyShort1(token, kAnswer, 0, path);
    };
    const auto on_answer = [](gex_Token_t, gex_AM_Arg_t path) { ++answers_[path]; };
    std::array<gex_AM_Entry_t, 2> table = {
        {{kQuestion, reinterpret_cast<gex_AM_Fn_t>(+on_question),
          GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 1, nullptr, "question"},
         {kAnswer, reinterpret_cast<gex_AM_Fn_t>(+on_answer), GEX_FLAG_AM_REPLY | GEX_FLAG_AM_SHORT,
          1, nullptr, "answer"}}};
    gex_Segment_t segment = nullptr;
    if (gex_EP_RegisterHandlers(gex_TM_QueryEP(world), table.data(), table.size()) != GASNET_OK ||
        gex_Segment_Attach(&segment, world, kBlock) != GASNET_OK) {
      throw std::runtime_error("cannot attach a segment to test with");
    }
    fill(static_cast<uint64_t*>(gex_Segment_QueryAddr(segment)), gex_TM_QueryRank(world));
    gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
  }

  void run(std::vector<Path>& paths) const {
    for (size_t i = 0; i < paths.size(); ++i) ask(paths, i);
    const auto all_answered = [&] {
      return std::all_of(&answers_[0], &answers_[0] + paths.size(), [](int n) { return n != 0; });
    };
    for (Stopwatch waited; !all_answered() && waited.elapsed() < kTimeToAnswer;) gasnet_AMPoll();
    for (size_t i = 0; i < paths.size(); ++i) {
      paths[i].answered = answers_[i] != 0;
      if (paths[i].answered) measure(paths, i);
    }
  }

 private:
  static void fill(uint64_t* block, gex_Rank_t owner) {
    for (size_t i = 0; i < kBlock / sizeof *block; ++i) block[i] = i << 32 | owner;
  }

  void ask(const std::vector<Path>& paths, size_t index) const {
    gex_AM_RequestShort1(world_, paths[index].peer, kQuestion, 0, index);
  }

  void measure(std::vector<Path>& paths, size_t index) const {
    Path& path = paths[index];
    for (int trip = 0; trip < kRoundTrips; ++trip) {
      const int before = answers_[index];
      const Clock::time_point start = Clock::now();
      ask(paths, index);
      GASNET_BLOCKUNTIL(answers_[index] != before);
      path.round_trip = std::min(path.round_trip, Clock::now() - start);
    }
    // Other ranks read the block meanwhile, so the put writes what is there already.
    std::vector<uint64_t> expected(kBlock / sizeof(uint64_t));
    std::vector<uint64_t> found(expected.size());
    fill(expected.data(), path.peer);
    void* block = nullptr;
    gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world_, path.peer, &block, nullptr, nullptr, 0));
    gex_RMA_PutBlocking(world_, path.peer, block, expected.data(), kBlock, 0);
    const Clock::time_point start = Clock::now();
    gex_RMA_GetBlocking(world_, found.data(), path.peer, block, kBlock, 0);
    path.block_time = Clock::now() - start;
    path.intact = found == expected;
  }

  static inline std::array<std::atomic<int>, kMostPaths> answers_ = {};
  gex_TM_t world_;
};

// The neighborhoods' first ranks, each with the name of its place.
std::map<gex_Rank_t, std::string> list_places(gex_TM_t world) {
  gex_Rank_t index = 0;
  gex_Rank_t neighborhoods = 0;
  gex_Rank_t hosts = 0;
  gex_System_QueryNbrhdInfo(nullptr, nullptr, &index);
  gex_System_QueryMyPosition(&neighborhoods, nullptr, &hosts, nullptr);
  std::string name = gasnett_gethostname();
  if (neighborhoods != hosts) name += fmt::format(" (rank {})", gex_TM_QueryRank(world));
  const std::vector<Words> names = gather(world, {index == 0 ? name : ""});
  std::map<gex_Rank_t, std::string> places;
  for (gex_Rank_t rank = 0; rank < names.size(); ++rank) {
    if (!names[rank][0].empty()) places[rank] = names[rank][0];
  }
  return places;
}

Finding describe_place(const std::string& name) {
  const uint64_t lockable = limit_on(RLIMIT_MEMLOCK);
  const char* provider = nabe_network_provider();
  const char* card = nabe_network_card();
  Finding finding = {"hosts", name, "shared memory only"};
  if (provider) {
    finding.text =
        fmt::format("provider {} of plugin {}, {}, interface {}, address {}", provider,
                    nabe_network_plugin(), card ? std::string("card ") + card : "no card",
                    nabe_network_interface(), nabe_network_address());
  }
  finding.text +=
      ", locked memory " + (lockable == RLIM_INFINITY ? "unlimited" : format_bytes(lockable));

  gex_Rank_t hosts = 0;
  gex_System_QueryMyPosition(nullptr, nullptr, &hosts, nullptr);
  const auto warn = [&](bool trouble, const std::string& remedy) {
    if (!trouble) return;
    finding.level = Finding::kWarning;
    finding.remedy += (finding.remedy.empty() ? "" : "; also, ") + remedy;
  };
  warn(card && lockable < gasnet_getMaxLocalSegmentSize(),
       "a larger segment travels in messages, which is slower; raise ulimit -l where the launcher "
       "starts the ranks");
  warn(!card && hosts > 1 && has_rdma_card(),
       "its RDMA card is not in use; run nabe doctor alone there to see why");
  warn(provider && !card && limit_on(RLIMIT_NOFILE) < 2 * uint64_t{gex_System_QueryJobSize()} + 100,
       "TCP takes a descriptor or two for each peer; raise ulimit -n");
  const char* apart = nabe_why_apart();
  warn(apart && !std::getenv("GASNET_SUPERNODE_MAXSIZE"),
       "it shares no memory with its host's first rank; give containers one network namespace and "
       "user");
  return finding;
}

Finding describe_paths(const std::vector<Path>& paths,
                       const std::map<gex_Rank_t, std::string>& places, const std::string& own) {
  const auto names_of = [&](auto is_one) {
    std::string names;
    for (const Path& path : paths) {
      if (is_one(path)) names += (names.empty() ? "" : ", ") + places.at(path.peer);
    }
    return names;
  };
  Finding finding = {"paths", "from " + own, "", Finding::kProblem};
  if (const std::string silent = names_of([](const Path& path) { return !path.answered; });
      !silent.empty()) {
    finding.text = "no answer from " + silent;
    finding.remedy =
        "open the firewall between them, for the ports in NABE_PORTS if you set it, or exclude "
        "this interface with NABE_INTERFACES";
  } else if (const std::string bad = names_of([](const Path& path) { return !path.intact; });
             !bad.empty()) {
    finding.text = "wrong data from " + bad;
    finding.remedy = "try another provider, with FI_PROVIDER or NABE_PLUGIN";
  } else {
    const Path& slowest = *std::ranges::max_element(paths, {}, &Path::round_trip);
    const std::chrono::duration<double> longest =
        std::ranges::max(paths, {}, &Path::block_time).block_time;
    const std::string& name = places.at(slowest.peer);
    finding.level = Finding::kOk;
    finding.text = fmt::format(
        "reaches {} in a round trip of {:.1f} µs; gets 1 MiB at {:.2f} GB/s or more",
        paths.size() == 1 ? name
                          : fmt::format("{} others, and the slowest, {},", paths.size(), name),
        std::chrono::duration<double, std::micro>(slowest.round_trip).count(),
        static_cast<double>(kBlock) / longest.count() / 1e9);
  }
  return finding;
}

// Spread evenly over the others, if there are too many.
std::vector<Path> paths_from(gex_Rank_t me, const std::map<gex_Rank_t, std::string>& places) {
  std::vector<gex_Rank_t> order;
  order.reserve(places.size());
  for (const auto& [rank, name] : places) order.push_back(rank);
  std::ranges::rotate(order, std::ranges::find(order, me));
  const size_t parts = std::min(order.size(), kMostPaths + 1);
  std::vector<Path> paths;
  for (size_t part = 1; part < parts; ++part) paths.push_back({order[part * order.size() / parts]});
  return paths;
}

Words words_of(const Finding& finding) {
  return {finding.section, finding.subject, finding.text, std::to_string(finding.level),
          finding.remedy};
}

void collect(gex_TM_t world, const Finding& mine, std::vector<Finding>& into) {
  for (const Words& words : gather(world, words_of(mine))) {
    if (words[0].empty()) continue;
    into.push_back(
        {words[0], words[1], words[2], static_cast<Finding::Level>(std::stoi(words[3])), words[4]});
  }
}

}  // namespace

std::vector<Finding> examine_job() {
  gex_TM_t world = join_job();
  const gex_Rank_t me = gex_TM_QueryRank(world);
  const PathTest test(world);
  const std::map<gex_Rank_t, std::string> places = list_places(world);
  const bool leads = places.contains(me);
  std::vector<Finding> findings;
  collect(world, leads ? describe_place(places.at(me)) : Finding(), findings);

  std::vector<Path> paths = leads ? paths_from(me, places) : std::vector<Path>();
  test.run(paths);
  collect(world, paths.empty() ? Finding() : describe_paths(paths, places, places.at(me)),
          findings);
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
  if (me != 0) findings.clear();
  return findings;
}

}  // namespace nabe::command
