#include "core/job/threads.h"

#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "core/config/machine.h"
#include "core/job/fail.h"

namespace nabe {

void start_thread(const char* name, std::function<void()> body) {
  with_signals_blocked([&] {
    std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), (std::string("nabe-") + name).c_str());
      guarded(name, body);
    }).detach();
  });
}

unsigned count_threads(bool all) {
  unsigned count = 0;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    const std::string stat = read_file(task.path() / "stat");
    const bool ours = stat.find(" (nabe-") != std::string::npos &&
                      task.path().filename() != std::to_string(getpid());
    if (stat.find(") Z ") == std::string::npos && (all || !ours)) ++count;
  }
  return count;
}

}  // namespace nabe
