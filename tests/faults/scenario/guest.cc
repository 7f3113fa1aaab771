// Ranks that do what ordinary programs do.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <clocale>
#include <thread>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

constexpr int kDescriptors = 256;

void finish() {
  communicate();
  printf("rank %u finished\n", me);
}

SCENARIO(hello) {
  join();
  finish();
}

// Prints each argument and SCENARIO_TEXT in hexadecimal.
SCENARIO(echo) {
  join();
  const auto print = [](const char* text) {
    for (; *text; ++text) printf("%02x", static_cast<unsigned char>(*text));
    printf(",");
  };
  for (char** argument = arguments; *argument; ++argument) print(*argument);
  print(getenv("SCENARIO_TEXT"));
  printf("\n");
}

SCENARIO(read_input) {
  join();
  if (me == 0) barrier();
  size_t bytes = 0;
  while (getchar() != EOF) ++bytes;
  if (me != 0) barrier();
  printf("rank %u read %zu\n", me, bytes);
}

SCENARIO(much_output) {
  printf("before the job\n");
  join();
  for (int i = 0; i < 20000; ++i) putchar('0' + static_cast<int>(me));
  if (me % 2 == 0) gasnet_exit(0);
}

SCENARIO(describe_process) {
  join();
  for (gex_Rank_t rank = 0; rank < ranks; ++rank) ping(rank);
  barrier();
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void*) {
        printf("library %s\n", library->dlpi_name);
        return 0;
      },
      nullptr);
  for (int fd = 0; fd < kDescriptors; ++fd) {
    int listens = 0;
    socklen_t size = sizeof listens;
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
    sockaddr_in address = {};
    size = sizeof address;
    getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size);
    if (!listens || address.sin_family == AF_UNIX) continue;
    printf("listens at %s\n", address.sin_family == AF_INET ? inet_ntoa(address.sin_addr) : "IPv6");
  }
  gex_Rank_t neighborhoods = 0;
  gex_Rank_t hosts = 0;
  gex_System_QueryMyPosition(&neighborhoods, nullptr, &hosts, nullptr);
  printf("%u ranks, %u neighborhoods, %u hosts\n", ranks, neighborhoods, hosts);
}

// It also edits its argument and changes its folder, as a restarted program would do again.
SCENARIO(threads_before_init) {
  REQUIRE(is(0, "a,b") && chdir("inner") == 0);
  arguments[0][1] = '\0';
  std::atomic<bool> joined = false;
  std::thread helper([&] {
    for (const double start = seconds(); !joined; usleep(1000)) {
      if (seconds() - start < 0.3) continue;
      note("helper", getpid());
      while (!joined) usleep(1000);
    }
    ping(0);
  });
  join();
  joined = true;
  helper.join();
  rest(0.5);
  finish();
}

SCENARIO(init_on_a_thread) {
  std::thread(join).join();
  rest(0.5);
  finish();
}

SCENARIO(children) {
  join();
  communicate();
  for (const int ending : {0, 1, 2}) {
    const pid_t child = fork();
    if (child == 0 && ending == 0) exit(9);
    if (child == 0 && ending == 1) abort();
    if (child == 0) execlp("sh", "sh", "-c", "exit 9", nullptr);
    int status = 0;
    REQUIRE(wait(&status) == child);
    REQUIRE(ending == 1 ? WTERMSIG(status) == SIGABRT : WEXITSTATUS(status) == 9);
  }
  REQUIRE(wait(nullptr) == -1 && errno == ECHILD);
  REQUIRE(system("! ls -l /proc/self/fd/ | grep memfd:nabe && ! env | grep NABE_INV") == 0);
  finish();
}

SCENARIO(runs_another_job) {
  join();
  if (me == 1) {
    setenv("GASNET_PSHM_NODES", "2", 1);
    unsetenv("GASNET_SUPERNODE_MAXSIZE");
    setenv("PROGRAM", program_invocation_name, 1);
    REQUIRE(system("\"$PROGRAM\" describe_process | grep -q '^2 ranks'") == 0);
  }
  finish();
}

SCENARIO(ends_with_exec) {
  join();
  finish();
  fflush(stdout);
  barrier();
  rest(0.3);
  execlp("true", "true", nullptr);
}

SCENARIO(main_thread_exits) {
  join();
  std::thread([] {
    rest(0.5);
    finish();
  }).detach();
  pthread_exit(nullptr);
}

SCENARIO(own_handlers) {
  static std::atomic<size_t> caught;
  const auto handler = [](int) { ++caught; };
  constexpr std::array kSignals = {SIGSEGV, SIGBUS,  SIGABRT, SIGINT,  SIGTERM,
                                   SIGQUIT, SIGUSR1, SIGPIPE, SIGCHLD, SIGALRM};
  for (const int number : kSignals) signal(number, handler);
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  join();
  communicate();
  for (const int number : kSignals) raise(number);
  REQUIRE(caught == kSignals.size());
  // No thread of the library's takes a signal that the program has blocked.
  kill(getpid(), SIGUSR2);
  rest(0.05);
  int taken = 0;
  REQUIRE(sigwait(&mask, &taken) == 0 && taken == SIGUSR2);
  finish();
}

// System calls are interrupted throughout start-up, waits and exit.
SCENARIO(timers) {
  static std::atomic<int> ticks;
  struct sigaction action = {};
  action.sa_handler = [](int) { ++ticks; };
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often = {{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  join();
  for (const int before = ticks; ticks < before + 100;) pause();
  for (int i = 0; i < 20; ++i) communicate();
  // A tick would fail the program's own write to a terminal, and stdio would drop the line.
  sigaddset(&action.sa_mask, SIGALRM);
  sigprocmask(SIG_BLOCK, &action.sa_mask, nullptr);
  finish();
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

SCENARIO(process_state) {
  REQUIRE(setlocale(LC_ALL, "C.UTF-8"));
  fesetround(FE_UPWARD);
  signal(SIGCHLD, SIG_IGN);
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof before, &before);
  srand(1);
  const int first = rand();
  srand(1);
  join();
  communicate();
  sched_getaffinity(0, sizeof after, &after);
  REQUIRE(CPU_EQUAL(&before, &after) && fegetround() == FE_UPWARD);
  REQUIRE(signal(SIGCHLD, SIG_DFL) == SIG_IGN && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
  REQUIRE(rand() == first);
  REQUIRE(chdir("/") == 0 && clearenv() == 0);
  finish();
}

// Another thread pins and frees the one that polls, as a tasking runtime may.
SCENARIO(pinned_meanwhile) {
  join();
  std::atomic<bool> done = false;
  const std::jthread pinner([&, polling = pthread_self()] {
    std::array<cpu_set_t, 2> masks = {};
    sched_getaffinity(0, sizeof masks[0], masks.data());
    CPU_SET(sched_getcpu(), &masks[1]);
    for (int i = 0; i < 1000; ++i) {
      cpu_set_t seen;
      pthread_setaffinity_np(polling, sizeof seen, &masks[i % 2]);
      usleep(i * 7 % 1500);
      pthread_getaffinity_np(polling, sizeof seen, &seen);
      REQUIRE(CPU_EQUAL(&seen, &masks[i % 2]));
    }
    done = true;
  });
  while (!done) gasnet_AMPoll();
  finish();
}

SCENARIO(child_calls) {
  join();
  if (me == 1 && fork() == 0) barrier();
  int status = 0;
  REQUIRE(me != 1 || (wait(&status) > 0 && WEXITSTATUS(status) == 1));
  finish();
}

// descriptors low|closed|reused
SCENARIO(descriptors) {
  join();
  const int file = open(program_invocation_name, O_RDONLY);
  for (int fd = 3; fd < (is(0, "low") ? 10 : kDescriptors); ++fd) {
    if (fd != file && is(0, "closed")) close(fd);
    if (fd != file && !is(0, "closed")) dup2(file, fd);
  }
  const double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
  rest(0.5);
  REQUIRE(seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu < 0.05 && lseek(file, 0, SEEK_CUR) == 0);
  for (gex_Rank_t i = 0; i < ranks; ++i) communicate();
  finish();
}

SCENARIO(no_standard_streams) {
  for (int fd = 0; fd < 3; ++fd) close(fd);
  join();
  for (gex_Rank_t i = 0; i < ranks; ++i) communicate();
  for (int fd = 0; fd < 3; ++fd) std::ignore = write(fd, arguments[-1], 16);
  for (gex_Rank_t i = 0; i < ranks; ++i) communicate();
}

SCENARIO(exit_handlers_communicate) {
  static const struct Early {
    ~Early() { finish(); }
  } early;
  atexit(communicate);
  join();
  atexit(communicate);
}

// blocked_on_input STATUS: a thread holds the lock of a stream that never ends.
SCENARIO(blocked_on_input) {
  join();
  std::array<int, 2> ends;
  REQUIRE(pipe(ends.data()) == 0 && dup2(ends[0], STDIN_FILENO) == 0);
  std::thread(getchar).detach();
  rest(0.1);
  finish();
  barrier();
  if (me == 1) gasnet_exit(number(0));
  if (me == 0) wait_forever();
}

// The driver preloads these from output.f90.
SCENARIO(fortran) {
  const auto run = [](const char* name) {
    reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, name))();
  };
  join();
  run("print_greeting");
  barrier();
  if (me == 1) gasnet_exit(7);
  std::array<int, 2> ends;
  REQUIRE(pipe(ends.data()) == 0 && dup2(ends[0], STDIN_FILENO) == 0);
  if (me == 0) run("read_line");
  compute_forever();
}

}  // namespace
}  // namespace scenario
