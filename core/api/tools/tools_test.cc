#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <string>
#include <thread>

#include "gasnet_tools.h"

namespace {

int user_backtraces = 0;
int count_backtrace(int /*fd*/) {
  ++user_backtraces;
  return 0;
}

}  // namespace

gasnett_backtrace_type_t gasnett_backtrace_user = {"COUNTER", count_backtrace, 1};
GASNETT_THREADKEY_DEFINE(test_key);

namespace {

using testing::HasSubstr;

constexpr int kThreads = 4;
constexpr int kRounds = 20'000;
constexpr char kName[] = "TOOLS_TEST_SETTING";

template <class Body>
void repeat_in_threads(Body body) {
  std::array<std::jthread, kThreads> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < kRounds; ++round) body();
    });
  }
}

TEST(Signals, AQuitHandlerAlsoHearsOfAnInterrupt) {
  const auto interrupt = [] {
    std::signal(SIGINT, SIG_DFL);
    gasnett_reghandler(SIGQUIT, [](int) { _exit(4); });
    raise(SIGINT);
  };
  EXPECT_EXIT(interrupt(), testing::ExitedWithCode(4), "");
}

TEST(Atomics, ConcurrentUpdatesAreAllCounted) {
  gasnett_atomic_t narrow = gasnett_atomic_init(0);
  gasnett_atomic64_t wide = gasnett_atomic64_init(0);
  repeat_in_threads([&] {
    gasnett_atomic_increment(&narrow, 0);
    uint64_t seen = 0;
    do {
      seen = gasnett_atomic64_read(&wide, 0);
    } while (!gasnett_atomic64_compare_and_swap(&wide, seen, seen + (1ULL << 32), 0));
  });
  EXPECT_EQ(gasnett_atomic_read(&narrow, 0), kThreads * kRounds);
  EXPECT_EQ(gasnett_atomic64_read(&wide, 0) >> 32, kThreads * kRounds);
}

TEST(Atomics, ArithmeticWrapsAndReturnsTheNewValue) {
  gasnett_strongatomic_t word = gasnett_strongatomic_init(GASNETT_ATOMIC_MAX);
  EXPECT_EQ(gasnett_strongatomic_add(&word, 3, GASNETT_ATOMIC_MB_PRE), 2);
  EXPECT_FALSE(gasnett_strongatomic_decrement_and_test(&word, GASNETT_ATOMIC_ACQ_IF_FALSE));
  EXPECT_TRUE(gasnett_strongatomic_decrement_and_test(&word, GASNETT_ATOMIC_ACQ_IF_TRUE));
  EXPECT_EQ(gasnett_atomic_signed(gasnett_strongatomic_subtract(&word, 5, 0)), -5);
  EXPECT_FALSE(gasnett_strongatomic_compare_and_swap(&word, 0, 1, 0));
  EXPECT_EQ(gasnett_atomic_signed(gasnett_strongatomic_swap(&word, 7, 0)), -5);
}

TEST(Locks, AMutexAndAWriteLockExclude) {
  gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
  gasnett_rwlock_t lock = GASNETT_RWLOCK_INITIALIZER;
  int under_mutex = 0;
  int under_lock = 0;
  repeat_in_threads([&] {
    gasnett_mutex_lock(&mutex);
    ++under_mutex;
    gasnett_mutex_unlock(&mutex);
    gasnett_rwlock_wrlock(&lock);
    ++under_lock;
    gasnett_rwlock_unlock(&lock);
  });
  EXPECT_EQ(under_mutex, kThreads * kRounds);
  EXPECT_EQ(under_lock, kThreads * kRounds);
}

TEST(Locks, ReadersShareAndKeepWritersOut) {
  gasnett_rwlock_t lock;
  gasnett_rwlock_init(&lock);
  gasnett_rwlock_rdlock(&lock);
  std::thread([&] {
    EXPECT_EQ(gasnett_rwlock_trywrlock(&lock), EBUSY);
    ASSERT_EQ(gasnett_rwlock_tryrdlock(&lock), 0);
    gasnett_rwlock_unlock(&lock);
  }).join();
  gasnett_rwlock_unlock(&lock);
  gasnett_rwlock_destroy(&lock);
}

TEST(Locks, AWaitReleasesTheMutexUntilASignal) {
  gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
  gasnett_cond_t cond = GASNETT_COND_INITIALIZER;
  bool done = false;
  gasnett_mutex_lock(&mutex);
  const std::jthread signaller([&] {
    gasnett_mutex_lock(&mutex);
    done = true;
    gasnett_cond_signal(&cond);
    gasnett_mutex_unlock(&mutex);
  });
  while (!done) gasnett_cond_wait(&cond, &mutex);
  EXPECT_EQ(gasnett_mutex_trylock(&mutex), EBUSY);
  gasnett_mutex_unlock(&mutex);
}

TEST(ThreadKeys, EachThreadStartsWithItsOwnNull) {
  static int mine = 0;
  gasnett_threadkey_set(test_key, &mine);
  std::thread([] { EXPECT_EQ(gasnett_threadkey_get(test_key), nullptr); }).join();
  EXPECT_EQ(gasnett_threadkey_get(test_key), &mine);
}

TEST(Time, ASleepLastsAtLeastItsDelay) {
  const gasnett_tick_t start = gasnett_ticks_now();
  ASSERT_EQ(gasnett_nsleep(2'000'000), 0);
  EXPECT_GE(gasnett_ticks_to_us(gasnett_ticks_now() - start), 2000);
  EXPECT_GT(gasnett_tick_granularityus(), 0);
  EXPECT_GT(gasnett_tick_overheadus(), 0);
}

TEST(Bytes, ACopyCountsZerosAndStaysInItsRange) {
  std::string target = "......";
  EXPECT_EQ(gasnett_count0s_copy(&target[1], "a\0\0b", 4), 2);
  EXPECT_EQ(target, std::string(".a\0\0b.", 6));
  EXPECT_EQ(gasnett_count0s_uint64_t(0x0100000000000100), 6);
  EXPECT_NE(gasnett_checksum("ab", 2), gasnett_checksum("ba", 2));
}

TEST(Numbers, ParseAsIntegersOrSizes) {
  EXPECT_EQ(gasnett_parse_int("-010", 0), -10);
  EXPECT_EQ(gasnett_parse_int(" 0x1f ", 0), 31);
  EXPECT_EQ(gasnett_parse_int("3", 1024), 3072);
  EXPECT_EQ(gasnett_parse_int("1.5 MB", 1024), 3 << 19);
  EXPECT_EQ(gasnett_parse_int("many", 0), 0);
}

TEST(Numbers, ParseBackToWhatWasFormatted) {
  for (const int64_t value : {0L, 1023L, 1025L, 3L << 19, (1L << 40) + 1, 1L << 61}) {
    for (const int is_size : {0, 1}) {
      std::array<char, 32> text;
      gasnett_format_number(value, text.data(), text.size(), is_size);
      EXPECT_EQ(gasnett_parse_int(text.data(), is_size), value) << text.data();
    }
  }
}

TEST(Settings, TakeTheDefaultWhenUnsetOrEmpty) {
  gasnett_unsetenv(kName);
  EXPECT_STREQ(gasnett_getenv_withdefault(kName, "usual"), "usual");
  EXPECT_EQ(gasnett_getenv_int_withdefault(kName, 5, 1024), 5);
  gasnett_setenv(kName, "");
  EXPECT_STREQ(gasnett_getenv_withdefault(kName, "usual"), "");
  EXPECT_TRUE(gasnett_getenv_yesno_withdefault(kName, 1));
  EXPECT_EQ(gasnett_getenv_dbl_withdefault(kName, 0.5), 0.5);
}

TEST(Settings, ReadFlagsAndFractions) {
  gasnett_setenv(kName, "NO");
  EXPECT_FALSE(gasnett_getenv_yesno_withdefault(kName, 1));
  gasnett_setenv(kName, "3/8");
  EXPECT_EQ(gasnett_getenv_dbl_withdefault(kName, 0), 0.375);
}

TEST(Settings, AreReportedOnceWhenVerbose) {
  gasnett_setenv("GASNET_VERBOSEENV", "1");
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) gasnett_getenv_int_withdefault("TOOLS_TEST_REPORTED", 7, 0);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "nabe: TOOLS_TEST_REPORTED = 7 (default)\n");
  gasnett_unsetenv("GASNET_VERBOSEENV");
}

TEST(SettingsDeathTest, AMalformedValueIsNamed) {
  gasnett_setenv(kName, "1/0");
  const auto named = HasSubstr("TOOLS_TEST_SETTING is \"1/0\"");
  EXPECT_DEATH(gasnett_getenv_dbl_withdefault(kName, 0), named);
  EXPECT_DEATH(gasnett_getenv_int_withdefault(kName, 0, 0), named);
  EXPECT_DEATH(gasnett_getenv_yesno_withdefault(kName, 0), named);
}

TEST(ErrorsDeathTest, AFatalErrorGivesItsPlaceAndMessage) {
  EXPECT_DEATH(gasnett_fatalerror("%d%%", 42), "tools_test.cc:[0-9]+.*42%");
  EXPECT_DEATH(gasnett_fatalerror_nopos("plain"), "fatal error: plain");
  EXPECT_EXIT(gasnett_killmyprocess(9), testing::ExitedWithCode(9), "");
}

TEST(Errors, TheClientsBacktraceRunsOnlyWhenListed) {
  testing::internal::CaptureStderr();
  gasnett_setenv("GASNET_BACKTRACE_TYPE", "COUNTERS");
  gasnett_print_backtrace(STDERR_FILENO);
  EXPECT_NE(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(user_backtraces, 0);
  gasnett_setenv("GASNET_BACKTRACE_TYPE", "GDB,counter");
  EXPECT_EQ(gasnett_print_backtrace(STDERR_FILENO), 0);
  EXPECT_EQ(user_backtraces, 1);
}

TEST(System, APinnedThreadRunsOnOneProcessor) {
  std::thread([] {
    const int here = sched_getcpu();
    ASSERT_EQ(gasnett_set_affinity(here + gasnett_cpu_count()), 0);
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_EQ(CPU_COUNT(&allowed), 1);
    EXPECT_TRUE(CPU_ISSET(here, &allowed));
  }).join();
}

TEST(System, ALimitIsRaisedUnlessItsSettingIsOff) {
  rlimit limit;
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
  limit.rlim_cur = 64;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  for (const bool on : {false, true}) {
    gasnett_setenv("GASNET_MAXIMIZE_FILES", on ? "1" : "0");
    EXPECT_TRUE(gasnett_maximize_rlimit(RLIMIT_NOFILE, "FILES"));
    getrlimit(RLIMIT_NOFILE, &limit);
    EXPECT_EQ(limit.rlim_cur, on ? limit.rlim_max : 64);
  }
}

TEST(System, DescribesTheReleaseAndTheProgram) {
  EXPECT_STREQ(gasnett_release_version_str(), "2025.8.0");
  EXPECT_EQ(gasnett_release_version(), 2025'08'0000);
  EXPECT_THAT(gasnett_exe_name(), testing::EndsWith("/tools_test"));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(gasnett_mmap(1)) % GASNETT_PAGESIZE, 0);
}

}  // namespace
