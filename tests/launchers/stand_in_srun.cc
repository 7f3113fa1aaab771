// `stand_in_srun TASKS COMMAND...` starts tasks as `srun --mpi=pmi2` does, and is as strict: a task
// sends one `init`, speaks only that version, keeps a request within 1,024 bytes, and signs off.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <regex>
#include <string>
#include <thread>
#include <vector>

namespace {

void require(bool condition, const std::string& what) {
  if (condition) return;
  fprintf(stderr, "stand_in_srun: %s\n", what.c_str());
  _exit(98);
}

class Server {
 public:
  explicit Server(int tasks) : tasks_(tasks), fence_(tasks) {}

  void serve(int socket, int rank) {
    FILE* input = fdopen(socket, "r");
    const bool is_version_2 = field(read_line(input), "pmi_version") == "2";
    dprintf(socket, "cmd=response_to_init rc=0 pmi_version=%s\n",
            is_version_2 ? "2 pmi_subversion=0" : "1 pmi_subversion=1");
    for (std::string command; command != "finalize";) {
      const std::string request = is_version_2 ? read_frame(input) : read_line(input);
      command = field(request, "cmd");
      if (is_version_2) {
        const std::string reply = "cmd=" + command + "-response;rc=0;" + version_2(request, rank);
        dprintf(socket, "%-6zu%s", reply.size(), reply.c_str());
      } else {
        dprintf(socket, "cmd=%s\n", version_1(request).c_str());
      }
    }
    fclose(input);
  }

 private:
  static std::string field(const std::string& request, const std::string& name) {
    std::smatch found;
    std::regex_search(request, found, std::regex("(^|[ ;])" + name + "=([^ ;\n]*)"));
    return found.str(2);
  }

  static std::string read_line(FILE* input) {
    char line[1025];
    require(fgets(line, sizeof line, input), "a task has left without signing off");
    require(std::string_view(line).ends_with('\n'), "a request is too long");
    return line;
  }

  static std::string read_frame(FILE* input) {
    char length[7] = {};
    require(fread(length, 6, 1, input) == 1 && atoi(length) > 0, "a request is not of PMI-2");
    std::string frame(atoi(length), 0);
    require(fread(frame.data(), frame.size(), 1, input) == 1, "a request is cut short");
    return frame;
  }

  std::string put(const std::string& request) {
    const std::lock_guard lock(mutex_);
    require(store_.emplace(field(request, "key"), field(request, "value")).second, "a key recurs");
    return "";
  }

  std::string get(const std::string& request) {
    const std::lock_guard lock(mutex_);
    return store_[field(request, "key")];
  }

  std::string version_1(const std::string& request) {
    const std::string command = field(request, "cmd");
    if (command == "get_maxes") return "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024";
    if (command == "get_my_kvsname") return "my_kvsname rc=0 kvsname=7.0";
    if (command == "get_appnum") return "appnum rc=0 appnum=-1";
    if (command == "get_universe_size") return "universe_size rc=0 size=" + std::to_string(tasks_);
    if (command == "put") return put(request) + "put_result rc=0";
    if (command == "get") {
      const std::string value = get(request);
      return value.empty() ? "get_result rc=1" : "get_result rc=0 value=" + value;
    }
    if (command == "finalize") return "finalize_ack rc=0";
    require(command == "barrier_in", "invalid request: " + request);
    fence_.arrive_and_wait();
    return "barrier_out rc=0";
  }

  std::string version_2(const std::string& request, int rank) {
    const std::string command = field(request, "cmd");
    if (command == "fullinit") {
      require(field(request, "pmijobid") == "7.0", "fullinit names no job");
      return "rank=" + std::to_string(rank) + ";size=" + std::to_string(tasks_) + ";";
    }
    if (command == "job-getid") return "jobid=7.0;";
    if (command == "kvs-put") return put(request);
    if (command == "kvs-get") return "found=TRUE;value=" + get(request) + ";";
    require(command == "kvs-fence" || command == "finalize", "invalid request: " + request);
    if (command == "kvs-fence") fence_.arrive_and_wait();
    return "";
  }

  int tasks_;
  std::barrier<> fence_;
  std::mutex mutex_;
  std::map<std::string, std::string> store_ = {
      {"PMI_process_mapping", "(vector,(0,1," + std::to_string(tasks_) + "))"}};
};

}  // namespace

int main(int argc, char** argv) {
  require(argc > 2, "give a count and a command");
  const int tasks = atoi(argv[1]);
  std::vector<int> sockets;
  for (int rank = 0; rank < tasks; ++rank) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    if (fork() == 0) {
      setenv("PMI_FD", std::to_string(dup(ends[1])).c_str(), 1);
      setenv("PMI_JOBID", "7.0", 1);
      setenv("SLURM_STEP_ID", "0", 1);
      for (const char* name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) setenv(name, argv[1], 1);
      for (const char* name : {"PMI_RANK", "SLURM_PROCID"}) {
        setenv(name, std::to_string(rank).c_str(), 1);
      }
      execvp(argv[2], argv + 2);
      _exit(127);
    }
    close(ends[1]);
    sockets.push_back(ends[0]);
  }
  Server server(tasks);
  std::vector<std::jthread> threads(tasks);
  for (int rank = 0; rank < tasks; ++rank) {
    threads[rank] = std::jthread(&Server::serve, &server, sockets[rank], rank);
  }
  for (int status = 0; wait(&status) > 0;) require(status == 0, "a task has failed");
}
