// `nabe bench`, and the doctor's self-test, which is a very short one.
#include <fmt/core.h>
#include <gasnet_tools.h>
#include <nabe/layout.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <span>

#include "core/base/quantity.h"
#include "tools/nabe/bench/workspace.h"
#include "tools/nabe/bench_plan.h"
#include "tools/nabe/bench_report.h"
#include "tools/nabe/client.h"
#include "tools/nabe/job_shape.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"
#include "tools/nabe/topology.h"

namespace nabe::command {
namespace {

using namespace std::chrono_literals;
using bench::Workspace;
using std::chrono::nanoseconds;

// By default the points share this time, within the two bounds.
constexpr nanoseconds kUsualRun = 8s;
constexpr nanoseconds kShortestPoint = 20ms;
constexpr nanoseconds kLongestPoint = 200ms;

std::string format_plan(const std::vector<Series>& plan) {
  std::vector<Words> rows = {{"name", "group", "sizes", "what is timed"}};
  for (const auto& [kernel, sizes] : plan) {
    const auto [least, most, unit] = kernel->sizes;
    rows.push_back({kernel->name, kernel->group,
                    format_size(least) + (most == least ? "" : " to " + format_size(most)),
                    kernel->meaning});
  }
  return format_table("llll", rows);
}

// Where no launcher has started this process, the library starts the job that these describe.
void ask_for_job(const BenchOptions& options) {
  require_room_on_one_host(options.ranks.value_or(0));
  const char* ranks = std::getenv("GASNET_PSHM_NODES");
  if (options.ranks || !ranks || trim(ranks).empty()) {
    setenv("GASNET_PSHM_NODES", std::to_string(options.ranks.value_or(2)).c_str(), 1);
  }
  limit_neighborhoods(options.neighborhood_size);
}

// The chosen rank, or else rank 0's first neighbour and the first rank that is none.
std::vector<Peer> choose_peers(const BenchOptions& options, gex_Rank_t ranks) {
  std::vector<gasnet_nodeinfo_t> places(ranks);
  gasnet_getNodeInfo(places.data(), static_cast<int>(ranks));
  std::vector<Peer> peers;
  for (gex_Rank_t rank = 1; rank < ranks; ++rank) {
    const bool neighbour = places[rank].supernode == places[0].supernode;
    if (options.peer ? rank == options.peer
                     : !std::ranges::contains(peers, neighbour, &Peer::neighbour)) {
      peers.push_back({rank, neighbour});
    }
  }
  return peers;
}

std::string objection(const BenchOptions& options, gex_Rank_t ranks) {
  if (ranks < 2) return "it takes at least two ranks";
  if (options.ranks && options.ranks != ranks) {
    return fmt::format("-n is {}, but the launcher started {} ranks", *options.ranks, ranks);
  }
  if (options.peer >= ranks) return fmt::format("--peer takes a rank from 1 to {}", ranks - 1);
  return "";
}

// Leaves out, with a word, what the largest segment cannot hold.
std::vector<Point> list_points(const std::vector<Series>& plan, const std::vector<Peer>& peers,
                               Workspace::Needs& needs) {
  std::vector<Point> points;
  for (const auto& [kernel, sizes] : plan) {
    const bool pair = kernel->has(bench::kPair);
    for (const Peer& peer : std::span(peers).first(pair ? peers.size() : 1)) {
      for (const size_t bytes : sizes) {
        Workspace::Needs more = needs;
        more.include(*kernel, bytes);
        if (more.segment_bytes() > gasnet_getMaxGlobalSegmentSize()) {
          if (gex_System_QueryJobRank() != 0) break;
          fmt::print(stderr, "nabe bench: leaving out {} from {}: see GASNET_MAX_SEGSIZE\n",
                     kernel->name, format_size(bytes));
          break;
        }
        needs = more;
        points.push_back({kernel, bytes, pair ? std::optional(peer) : std::nullopt, {}});
      }
    }
  }
  return points;
}

// Collective. Fills in the points' timings, and drops those that cannot run here.
void measure_all(Workspace& workspace, std::vector<Point>& points, nanoseconds time) {
  const bool show_progress = workspace.rank == 0 && isatty(STDERR_FILENO);
  std::vector<Point> measured;
  for (size_t i = 0; i < points.size(); ++i) {
    Point& point = points[i];
    if (show_progress) {
      fmt::print(stderr, "\r{}/{} {}, {}\033[K", i + 1, points.size(), point.kernel->name,
                 format_size(point.bytes));
    }
    if (point.peer) workspace.peer = point.peer->rank;
    if (const auto timing = bench::measure(workspace, *point.kernel, point.bytes, time)) {
      point.timing = *timing;
      measured.push_back(point);
    }
  }
  if (show_progress) fmt::print(stderr, "\r\033[K");
  points = std::move(measured);
}

BenchReport describe(std::vector<Point> points) {
  BenchReport report;
  report.version = nabe_version();
  report.host = gasnett_gethostname();
  report.cpu = Topology().cpu_model();
  report.ranks = gex_System_QueryJobSize();
  gex_System_QueryMyPosition(&report.neighborhoods, nullptr, &report.hosts, nullptr);
  if (const char* provider = nabe_network_provider()) report.provider = provider;
  report.points = std::move(points);
  return report;
}

void write_file(const std::string& path, const std::string& text, std::ios::openmode mode) {
  if (!(std::ofstream(path, mode) << text << std::flush)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, strerror(errno)));
  }
}

void require_correct(const std::vector<Point>& points) {
  for (const Point& point : points) {
    if (point.timing.correct) continue;
    throw std::runtime_error(
        fmt::format("{} gave a wrong result at {}", point.kernel->name, format_size(point.bytes)));
  }
}

// Ends every rank with one message, where each has come to the same conclusion.
[[noreturn]] void give_up(gex_TM_t world, int status, const std::string& why) {
  if (gex_TM_QueryRank(world) == 0) fmt::print(stderr, "nabe bench: {}\n", why);
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
  gasnet_exit(status);
}

}  // namespace

int bench(const BenchOptions& options) {
  const std::vector<Series> plan = plan_bench(options);
  if (options.list) {
    fmt::print("{}", options.json ? to_json(plan) : format_plan(plan));
    return 0;
  }
  ask_for_job(options);
  gex_TM_t world = join_job();
  const gex_Rank_t ranks = gex_TM_QuerySize(world);
  if (const std::string why = objection(options, ranks); !why.empty()) give_up(world, 2, why);

  Workspace::Needs needs;
  std::vector<Point> points = list_points(plan, choose_peers(options, ranks), needs);
  if (points.empty()) give_up(world, 1, "the segment holds none of those sizes");
  Workspace workspace(world, needs);
  // A path that cannot be written is better found now than after the run.
  std::string unwritable;
  try {
    if (workspace.rank == 0 && options.svg) write_file(*options.svg, "", std::ios::app);
  } catch (const std::runtime_error& error) {
    unwritable = error.what();
  }
  if (workspace.largest(unwritable.size()) != 0) give_up(world, 1, unwritable);

  const nanoseconds share = kUsualRun / static_cast<int64_t>(points.size());
  measure_all(workspace, points,
              options.time ? *options.time : std::clamp(share, kShortestPoint, kLongestPoint));
  if (points.empty()) give_up(world, 1, "none of those can be measured here");
  workspace.barrier();
  if (workspace.rank != 0) return 0;

  const BenchReport report = describe(std::move(points));
  fmt::print("{}", options.json ? to_json(report) : format_points(report));
  if (options.svg) write_file(*options.svg, draw_chart(report), std::ios::trunc);
  require_correct(report.points);
  return 0;
}

int self_test() {
  BenchOptions options;
  options.names = {"am_medium,am_long,put,get,atomic_fadd,coll_allreduce"};
  options.sizes = "8,100000";
  gex_TM_t world = join_job();
  Workspace::Needs needs;
  std::vector<Point> points =
      list_points(plan_bench(options), choose_peers(options, gex_TM_QuerySize(world)), needs);
  if (points.empty()) give_up(world, 1, "the segment is too small");
  Workspace workspace(world, needs);
  measure_all(workspace, points, 5ms);
  workspace.barrier();
  if (workspace.rank != 0) return 0;
  require_correct(points);
  const char* provider = nabe_network_provider();
  fmt::print("passed{}{}; a round trip takes {}\n", provider ? " on provider " : "",
             provider ? provider : "", format_nanoseconds(points[0].timing.best));
  return 0;
}

}  // namespace nabe::command
