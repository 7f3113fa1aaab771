#include "tests/faults/run.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include "core/base/machine.h"
#include "core/base/process.h"
#include "core/launch/supervisor/supervisor.h"

namespace faults {
namespace {

using namespace std::chrono_literals;
using nabe::Clock;
using nabe::read_file;

constexpr auto kHangTime = 120s;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words command_for(const Plan& plan) {
  const std::string ranks = std::to_string(plan.shape.ranks);
  Words command = plan.around_launcher;
  if (plan.shape.launcher == Launcher::kNabeRun) {
    append(command, {data_file("tools/nabe/nabe"), "run", "-n", ranks});
  } else if (plan.shape.launcher == Launcher::kMpirun) {
    append(command, {"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", ranks});
  }
  append(command, plan.launcher_options);
  append(command, plan.around_rank);
  command.push_back(data_file(plan.program));
  append(command, plan.arguments);
  return command;
}

[[noreturn]] void become_launcher(const Plan& plan, const std::string& folder) {
  setsid();
  const rlimit no_cores = {};
  setrlimit(RLIMIT_CORE, &no_cores);
  for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) signal(number, SIG_DFL);
  dup2(open((folder + "/in").c_str(), O_RDONLY), STDIN_FILENO);
  dup2(open((folder + "/out").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDOUT_FILENO);
  dup2(open((folder + "/err").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
  closefrom(3);

  std::map<std::string, std::string> environment = plan.environment;
  environment.insert({
      {"SCENARIO_NOTES", folder + "/notes"},
      {"TMPDIR", folder + (plan.shape.launcher == Launcher::kMpirun ? "/mpirun" : "/work")},
      {"NABE_PLUGIN_PATH", data_file("net/fabric") + ":" + data_file("net/pmix")},
      {"GASNET_SUPERNODE_MAXSIZE", std::to_string(plan.shape.neighborhood_size)},
      {"OMPI_MCA_btl", "vader,self"},
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_oob_tcp_if_include", "lo"},
      {"OMPI_MCA_plm_rsh_agent", "false"},
      // The sanitizers leave crashes to the library.
      {"ASAN_OPTIONS",
       "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
       "verify_asan_link_order=0"},
  });
  if (plan.shape.launcher == Launcher::kVariable) {
    environment.emplace("GASNET_PSHM_NODES", std::to_string(plan.shape.ranks));
  }
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  const Words command = command_for(plan);
  if (chdir((folder + "/work").c_str()) == 0) nabe::execute(command[0], command);
  perror(command[0].c_str());
  _exit(127);
}

// Returns whether the condition came to hold in time.
template <class Condition>
bool await(Seconds limit, Condition condition) {
  for (const auto deadline = Clock::now() + limit; !condition();
       std::this_thread::sleep_for(10ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

bool childless() {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  return nabe::children().empty();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  constexpr std::array kNames = {"variable", "nabe_run", "mpirun"};
  constexpr std::array kSpreads = {"_within", "_apart", "_across"};
  return out << kNames[static_cast<int>(shape.launcher)]
             << kSpreads[std::min(shape.neighborhood_size, 2)];
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << "status " << outcome.status << ", " << outcome.after_mark.count()
             << " s after the mark\n-- output:\n"
             << outcome.out.substr(0, 2000) << "-- errors:\n"
             << outcome.err;
}

Run::Run(const Plan& plan) : folder_(scratch_folder()) {
  std::filesystem::create_directories(folder_ + "/work/inner");
  std::filesystem::create_directories(folder_ + "/mpirun");
  std::ofstream(folder_ + "/in") << plan.input;
  std::ofstream(folder_ + "/notes").flush();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ == 0) become_launcher(plan, folder_);
}

Run::~Run() {
  await(kHangTime, [] {
    for (const pid_t child : nabe::children()) kill(child, SIGKILL);
    return childless();
  });
  std::filesystem::remove_all(folder_);
}

std::vector<long long> Run::notes(const std::string& key) const {
  std::vector<long long> values;
  std::ifstream lines(folder_ + "/notes");
  long long value = 0;
  for (std::string word; lines >> word >> value;) {
    if (word == key) values.push_back(value);
  }
  return values;
}

long long Run::await_note(const std::string& key) const {
  await(kHangTime, [&] { return !notes(key).empty() || nabe::has_ended(pid_); });
  if (notes(key).empty())
    throw std::runtime_error("no " + key + ": " + read_file(folder_ + "/err"));
  return notes(key)[0];
}

void Run::release() const { std::ofstream(folder_ + "/notes.go").flush(); }

void Run::mark() const {
  std::ofstream(folder_ + "/notes", std::ios::app)
      << "mark " << Clock::now().time_since_epoch() / 1ns << "\n";
}

bool Run::ranks_ended() const { return std::ranges::all_of(notes("pid"), nabe::has_ended); }

Outcome Run::read_outcome(Clock::time_point end) const {
  Outcome outcome;
  outcome.out = read_file(folder_ + "/out");
  outcome.err = read_file(folder_ + "/err");
  std::istringstream lines(outcome.err);
  for (std::string line; getline(lines, line);) {
    if (line.starts_with("nabe: ") || line.starts_with("nabe run: "))
      outcome.reports.push_back(line);
  }
  const std::vector<long long> marks = notes("mark");
  outcome.after_mark = marks.empty() ? 0s : end - Clock::time_point(marks.back() * 1ns);
  return outcome;
}

Outcome Run::await_ranks() const {
  await(kHangTime, [&] { return ranks_ended(); });
  const Clock::time_point end = Clock::now();
  await(bound(1), [&] { return !read_outcome(end).reports.empty(); });
  return read_outcome(end);
}

Outcome Run::finish() {
  Clock::time_point rank_last_seen = Clock::now();
  const auto look = [&] {
    if (!ranks_ended()) rank_last_seen = Clock::now();
  };
  int status = 0;
  if (!await(kHangTime, [&] { return look(), waitpid(pid_, &status, WNOHANG) > 0; })) {
    const Outcome so_far = read_outcome(rank_last_seen);
    throw std::runtime_error("the job hangs:\n" + so_far.out + so_far.err);
  }
  await(bound(1), [&] { return look(), childless(); });
  Outcome outcome = read_outcome(rank_last_seen);
  outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  for (const pid_t child : nabe::children()) {
    outcome.leftovers.push_back(read_file("/proc/" + std::to_string(child) + "/comm"));
  }
  for (const auto& file : std::filesystem::directory_iterator(folder_ + "/work")) {
    if (file.path().filename() != "inner") outcome.leftovers.push_back(file.path());
  }
  return outcome;
}

Seconds bound(double seconds) {
  const char* slack = getenv("FAULTS_SLACK");
  return Seconds(seconds + (slack ? atof(slack) : 5));
}

std::string data_file(const std::string& path) { return std::filesystem::absolute(path); }

std::string scratch_folder() {
  std::string name = std::filesystem::temp_directory_path() / "XXXXXX";
  if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), name);
  return name;
}

std::vector<pid_t> children_of(pid_t pid) {
  const std::string id = std::to_string(pid);
  std::istringstream numbers(read_file("/proc/" + id + "/task/" + id + "/children"));
  return {std::istream_iterator<pid_t>(numbers), {}};
}

bool shell(const std::string& line) { return system(line.c_str()) == 0; }

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace faults
