// The main of a multi-process GoogleTest program. The ranks begin and end each case together, on a
// team of the kit's own, so its meetings never pair with a collective that a case left unfinished.
// It uses only the public API, and no handler.
#include <gasnet_coll.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <thread>
#include <utility>

#include "report.h"

namespace nabe::kit {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kSegmentBytes = size_t{64} << 20;
// How long a rank that has failed waits for the others to finish the case.
constexpr std::chrono::seconds kPatience{3};
// For each rank and case, so that a failure in a loop leaves the report readable.
constexpr size_t kMostRemarks = 20;

void print(const std::string& text) {
  std::fflush(stdout);
  std::ignore = write(STDOUT_FILENO, text.data(), text.size());
}

// Gives every rank the remarks of all, in rank order.
std::vector<Remark> gather(gex_TM_t team, const std::vector<Remark>& mine) {
  struct Header {
    Remark::Kind kind;
    uint32_t size;
  };
  std::string packed;
  for (const Remark& remark : mine) {
    const Header header = {remark.kind, static_cast<uint32_t>(remark.text.size())};
    packed.append(reinterpret_cast<const char*>(&header), sizeof header).append(remark.text);
  }
  const size_t size = packed.size();
  std::vector<size_t> sizes(gex_TM_QuerySize(team));
  gex_Event_Wait(nabe_all_gather(team, sizes.data(), &size, sizeof size));

  std::vector<Remark> all;
  for (gex_Rank_t rank = 0; rank < sizes.size(); ++rank) {
    if (sizes[rank] == 0) continue;
    std::string bytes(sizes[rank], '\0');
    gex_Event_Wait(gex_Coll_BroadcastNB(team, rank, bytes.data(), packed.data(), bytes.size(), 0));
    Header header = {};
    for (size_t at = 0; at < bytes.size(); at += sizeof header + header.size) {
      std::memcpy(&header, &bytes[at], sizeof header);
      all.push_back({header.kind, rank, bytes.substr(at + sizeof header, header.size)});
    }
  }
  return all;
}

class Merger : public testing::EmptyTestEventListener {
 public:
  Merger(gex_TM_t team, std::string junit_path) : team_(team), path_(std::move(junit_path)) {}

  bool any_failed() const { return any_failed_; }

  void OnTestIterationStart(const testing::UnitTest& tests, int /*iteration*/) override {
    cases_.clear();
    next_ = 0;
    for (int i = 0; i < tests.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *tests.GetTestSuite(i);
      for (int j = 0; j < suite.total_test_count(); ++j) {
        const testing::TestInfo& test = *suite.GetTestInfo(j);
        if (test.should_run()) cases_.push_back({suite.name(), test.name()});
      }
    }
    open_next();
  }

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    if (rank_ == 0) print("[ RUN      ] " + running_name() + "\n");
    meet([&] { gex_Event_Wait(gex_Coll_BarrierNB(team_, 0)); });
    started_ = Clock::now();
  }

  // On any thread, and perhaps in a handler, so it cannot communicate.
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.passed() || echoing_) return;
    if (part.fatally_failed()) end_job_unless_met_soon();
    const std::lock_guard lock(mutex_);
    if (part.failed()) failed_here_ = true;
    if (remarks_.size() > kMostRemarks) return;
    if (part.skipped()) return remarks_.push_back({Remark::kSkip, rank_, part.message()});
    const std::string place =
        part.file_name() ? part.file_name() + (":" + std::to_string(part.line_number())) + ": "
                         : "";
    remarks_.push_back({Remark::kFailure, rank_,
                        remarks_.size() < kMostRemarks ? place + part.message()
                                                       : "further failures are not shown"});
    print("rank " + std::to_string(rank_) + ": " + remarks_.back().text + "\n");
    if (!path_.empty()) amend_junit(path_, remarks_.back());
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    const Case& result = close_running();
    if (rank_ == 0) print(verdict_line(result, ranks_));
    // With --gtest_fail_fast, every rank must stop at the same case.
    if (result.failed()) {
      echoing_ = true;
      ADD_FAILURE();
      echoing_ = false;
    }
    open_next();
  }

  void OnTestIterationEnd(const testing::UnitTest& /*tests*/, int /*iteration*/) override {
    // If a global set-up has failed or skipped, that is the first case, and no other has run.
    const bool after_last = next_ == cases_.size();
    if (!close_running().failed() && after_last) cases_.pop_back();
    save();
    if (rank_ == 0) print(summary(cases_, ranks_));
  }

 private:
  // A case answers for all that happens from the end of the one before, such as its suite's set-up.
  // An extra one answers for the last tear-down.
  void open_next() {
    {
      const std::lock_guard lock(mutex_);
      if (next_ == cases_.size()) cases_.push_back({"Program", "TearDown"});
      cases_[next_++].state = Case::kRunning;
    }
    save();
    meet([&] { gex_Event_Wait(gex_Coll_BarrierNB(team_, 0)); });
  }

  const Case& close_running() {
    Case& result = cases_[next_ - 1];
    meet([&] {
      // Handlers that run during the barrier may still fail.
      gex_Event_Wait(gex_Coll_BarrierNB(team_, 0));
      std::unique_lock lock(mutex_);
      const std::vector<Remark> mine = std::exchange(remarks_, {});
      failed_here_ = false;
      lock.unlock();
      result.remarks = gather(team_, mine);
    });
    result.state = Case::kDone;
    result.seconds = std::chrono::duration<double>(Clock::now() - started_).count();
    any_failed_ |= result.failed();
    return result;
  }

  template <class Collective>
  void meet(Collective collective) {
    std::fflush(stdout);
    if (failed_here_) end_job_unless_met_soon();
    collective();
    ++meetings_;
    watched_ = false;
  }

  // The others may be waiting for something that this rank, having failed, will never do.
  void end_job_unless_met_soon() {
    if (watched_.exchange(true)) return;
    std::thread([this, meeting = meetings_.load()] {
      // In steps, so that a stopped job does not use up its time.
      for (int step = 0; step < 100; ++step) std::this_thread::sleep_for(kPatience / 100.0);
      if (meetings_ != meeting) return;
      const std::string name = running_name();
      const std::string rank = "rank " + std::to_string(rank_);
      print("[  FAILED  ] " + name + " on " + rank + "\nnabe: " + rank + " failed in " + name +
            ", and " + std::to_string(kPatience.count()) +
            " s later not every rank had finished it; the remaining cases are not run\n");
      gasnet_exit(1);
    }).detach();
  }

  std::string running_name() {
    const std::lock_guard lock(mutex_);
    return cases_[next_ - 1].suite + "." + cases_[next_ - 1].name;
  }

  void save() const {
    if (rank_ != 0 || path_.empty() || write_junit(path_, cases_, ranks_)) return;
    print("nabe: cannot write the report " + path_ + ": " + std::strerror(errno) + "\n");
    gasnet_exit(1);
  }

  const gex_TM_t team_;
  const gex_Rank_t rank_ = gex_TM_QueryRank(team_);
  const gex_Rank_t ranks_ = gex_TM_QuerySize(team_);
  const std::string path_;

  std::vector<Case> cases_;
  size_t next_ = 0;  // the running case is the one before
  Clock::time_point started_ = Clock::now();
  bool any_failed_ = false;

  std::mutex mutex_;
  std::vector<Remark> remarks_;
  std::atomic<bool> failed_here_ = false;
  std::atomic<bool> watched_ = false;
  std::atomic<uint64_t> meetings_ = 0;
  static inline thread_local bool echoing_ = false;
};

// From --gtest_output=xml:PATH, or XML_OUTPUT_FILE. GoogleTest itself then writes nothing.
std::string take_junit_path() {
  const std::string flag = GTEST_FLAG_GET(output);
  GTEST_FLAG_SET(output, "");
  if (flag.empty()) return "";
  if (flag != "xml" && !flag.starts_with("xml:")) {
    if (gex_System_QueryJobRank() == 0) {
      print("nabe: --gtest_output=" + flag + " is not supported; use xml:PATH\n");
    }
    gasnet_exit(2);
  }
  std::filesystem::path path =
      std::filesystem::absolute(flag.size() > 4 ? flag.substr(4) : "test_detail.xml");
  if (!path.has_filename()) path /= std::string(program_invocation_short_name) + ".xml";
  std::error_code reported_on_writing;
  std::filesystem::create_directories(path.parent_path(), reported_on_writing);
  return path;
}

int run(int argc, char** argv) {
  gex_Client_t client = nullptr;
  gex_EP_t endpoint = nullptr;
  gex_TM_t world = nullptr;
  gex_Segment_t segment = nullptr;
  if (gex_Client_Init(&client, &endpoint, &world, "nabe_test", &argc, &argv, 0) != GASNET_OK ||
      gex_Segment_Attach(&segment, world, kSegmentBytes) != GASNET_OK) {
    gasnet_exit(1);
  }
  gex_TM_t team = nullptr;
  gex_TM_Split(&team, world, 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);

  // Each rank would create this file and remove it.
  if (gex_TM_QueryRank(world) != 0) unsetenv("TEST_PREMATURE_EXIT_FILE");
  testing::InitGoogleMock(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return gex_TM_QueryRank(world) == 0 ? RUN_ALL_TESTS() : 0;

  // Every rank shuffles alike.
  int32_t seed = GTEST_FLAG_GET(random_seed) != 0 ? GTEST_FLAG_GET(random_seed) : getpid() % 99999;
  gex_Event_Wait(gex_Coll_BroadcastNB(team, 0, &seed, &seed, sizeof seed, 0));
  GTEST_FLAG_SET(random_seed, std::max(seed, 1));
  if (GTEST_FLAG_GET(shuffle) && gex_TM_QueryRank(world) == 0) {
    print("Shuffled with --gtest_random_seed=" + std::to_string(std::max(seed, 1)) + "\n");
  }

  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  delete listeners.Release(listeners.default_xml_generator());
  auto* merger = new Merger(team, take_junit_path());
  listeners.Append(merger);
  const int status = RUN_ALL_TESTS();
  // The first rank to fail ends the job, so the report must be out by then.
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
  return merger->any_failed() ? 1 : status;
}

}  // namespace
}  // namespace nabe::kit

int main(int argc, char** argv) { return nabe::kit::run(argc, argv); }
