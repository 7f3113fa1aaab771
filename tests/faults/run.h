// Runs the scenario program as a job, under any launcher, and says how it ended.
// The test process adopts whatever a job leaves behind, so no leftover goes unseen or survives.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <ostream>
#include <string>
#include <vector>

namespace faults {

using Words = std::vector<std::string>;
using Seconds = std::chrono::duration<double>;

enum class Launcher { kVariable, kNabeRun, kMpirun };

struct Shape {
  Launcher launcher = Launcher::kVariable;
  int neighborhood_size = 0;
  int ranks = 4;
};
// As in a test's name.
std::ostream& operator<<(std::ostream& out, const Shape& shape);

struct Plan {
  Shape shape;
  Words arguments;
  std::map<std::string, std::string> environment = {};
  Words around_launcher = {};  // a command that runs the rest of its line
  Words around_rank = {};
  Words launcher_options = {};
  std::string input = {};
  std::string program = "tests/faults/scenario_program";
};

struct Outcome {
  int status = 0;  // as a shell gives it
  std::string out;
  std::string err;
  Words reports;       // the lines that Nabe wrote to standard error
  Seconds after_mark;  // until the last rank had ended
  Words leftovers;     // processes and files
};
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

class Run {
 public:
  explicit Run(const Plan& plan);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  // The launcher's, which also leads the job's process group.
  pid_t pid() const { return pid_; }
  std::vector<long long> notes(const std::string& key) const;
  // Waits for the first note of that key. Throws if the job ends or stalls first.
  long long await_note(const std::string& key) const;
  // Lets the scenario past await_driver().
  void release() const;
  // Measures from now, instead of from the scenario's mark.
  void mark() const;
  // Throws if the job hangs.
  Outcome finish();
  // Waits only for the ranks, so the outcome has no status and no leftovers.
  Outcome await_ranks() const;

 private:
  bool ranks_ended() const;
  Outcome read_outcome(std::chrono::steady_clock::time_point end) const;

  std::string folder_;
  pid_t pid_;
};

inline Outcome run(const Plan& plan) { return Run(plan).finish(); }

// A stated bound, with room for a loaded machine: FAULTS_SLACK seconds, or 5.
Seconds bound(double seconds);
// The absolute path of one of the test's data files.
std::string data_file(const std::string& path);
// A new folder, which lasts as long as the test.
std::string scratch_folder();
std::vector<pid_t> children_of(pid_t pid);
// Runs a line of shell, and returns whether it succeeded.
bool shell(const std::string& line);
int occurrences(const std::string& text, const std::string& part);

}  // namespace faults
