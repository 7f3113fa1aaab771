#include "net/loader.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace nabe::net {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::ThrowsMessage;

// A folder of its own, so that the plugin is a new object and its constructor runs.
std::string folder_with(const std::string& file) {
  std::string folder = testing::TempDir() + "/loaderXXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr);
  fs::copy_file("net/" + file, folder + "/" + file);
  return folder;
}

TEST(Loader, TakesTheFirstFolderThatHasThePlugin) {
  const std::string first = folder_with("libnabe-fake.so");
  const auto plugin = load_network("fake", {"absent", first, "net"});
  EXPECT_EQ(plugin.path, first + "/libnabe-fake.so");
  EXPECT_EQ(plugin.table->version, NABE_PLUGIN_VERSION);
}

TEST(Loader, NamesEveryPathThatWasMissing) {
  EXPECT_THAT([] { load_network("fake", {"a", "b"}); },
              ThrowsMessage<LoadError>(
                  HasSubstr("a/libnabe-fake.so: missing; b/libnabe-fake.so: missing")));
  EXPECT_THAT([] { load_network("fake", {}); }, ThrowsMessage<LoadError>(HasSubstr("no folder")));
}

TEST(Loader, ABrokenPluginIsReportedAndHidesLaterOnes) {
  const std::string folder = folder_with("libnabe-future.so");
  std::ofstream(folder + "/libnabe-fake.so") << std::string(200, 'x');
  EXPECT_THAT([&] { load_network("fake", {folder, "net"}); },
              ThrowsMessage<LoadError>(HasSubstr(folder + "/libnabe-fake.so: invalid ELF header")));
}

TEST(Loader, NamesTheMissingSymbol) {
  EXPECT_THAT([] { load_launcher("fake", {"net"}); },
              ThrowsMessage<LoadError>(HasSubstr("does not export nabe_launcher_table")));
}

TEST(Loader, NamesBothVersions) {
  EXPECT_THAT([] { load_network("future", {"net"}); },
              ThrowsMessage<LoadError>(
                  AllOf(HasSubstr("net/libnabe-future.so"), HasSubstr("is version 99"),
                        HasSubstr("needs version " + std::to_string(NABE_PLUGIN_VERSION)))));
}

TEST(Loader, RefusesAPathAsAName) {
  EXPECT_THAT([] { load_network("../fake", {"net"}); },
              ThrowsMessage<LoadError>(HasSubstr("not a path")));
}

TEST(Loader, LeavesSignalsAffinityAndEnvironmentAlone) {
  const sighandler_t mine = [](int) {};
  std::signal(SIGUSR1, mine);
  const sighandler_t terminate = std::signal(SIGTERM, SIG_DFL);
  unsetenv("IPATH_NO_BACKTRACE");
  setenv("HFI_NO_CPUAFFINITY", "mine", 1);
  cpu_set_t before{}, after{};
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);

  const auto plugin = load_network("fake", {folder_with("libnabe-fake.so")});

  EXPECT_EQ(plugin.table->poll(nullptr), 1U) << "IPATH_NO_BACKTRACE is set during the load";
  EXPECT_EQ(std::getenv("IPATH_NO_BACKTRACE"), nullptr);
  EXPECT_STREQ(std::getenv("HFI_NO_CPUAFFINITY"), "mine");
  EXPECT_EQ(std::signal(SIGUSR1, SIG_DFL), mine);
  EXPECT_EQ(std::signal(SIGTERM, terminate), SIG_DFL);
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(Loader, KeepsWhatTheProgramChangesDuringTheLoad) {
  static cpu_set_t one;
  static const sighandler_t mine = [](int) {};
  cpu_set_t all{}, after{};
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_SET(sched_getcpu(), &one);
  void (*meanwhile)() = [] {
    sched_setaffinity(getpid(), sizeof one, &one);
    std::signal(SIGUSR2, mine);
  };
  setenv("FAKE_MEANWHILE", std::to_string(reinterpret_cast<uintptr_t>(meanwhile)).c_str(), 1);
  load_network("fake", {folder_with("libnabe-fake.so")});
  unsetenv("FAKE_MEANWHILE");

  EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), mine);
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&one, &after));
  sched_setaffinity(0, sizeof all, &all);
}

TEST(Loader, WorksFromALibrarysConstructor) {
  static const nabe_net_plugin* inner = nullptr;
  void (*constructor)() = [] {
    unsetenv("FAKE_MEANWHILE");
    inner = load_network("fake", {folder_with("libnabe-fake.so")}).table;
  };
  setenv("FAKE_MEANWHILE", std::to_string(reinterpret_cast<uintptr_t>(constructor)).c_str(), 1);
  EXPECT_TRUE(dlopen((folder_with("libnabe-fake.so") + "/libnabe-fake.so").c_str(), RTLD_NOW));
  EXPECT_NE(inner, nullptr);
}

TEST(OwnFolders, OfAProgramAreItsFolderAndRunPath) {
  const std::string here = fs::read_symlink("/proc/self/exe").parent_path();
  const std::vector<std::string> folders = own_folders();
  ASSERT_THAT(folders, IsSupersetOf({here + "/../lib", here + "/of-program"}));
  EXPECT_EQ(folders.front(), here);
}

TEST(OwnFolders, OfASharedLibraryAreItsOwnNotTheProgramsAndSurviveChdir) {
  void* library = dlopen("net/libfake.so", RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  const auto ask =
      reinterpret_cast<void (*)(std::vector<std::string>*)>(dlsym(library, "fake_own_folders"));
  const fs::path start = fs::current_path();
  std::vector<std::string> folders;
  fs::current_path("/");
  ask(&folders);
  fs::current_path(start);

  const std::string there = start / "net";
  EXPECT_THAT(folders, IsSupersetOf({there, there + "/../lib", there + "/of-library"}));
  EXPECT_THAT(folders, Not(Contains(HasSubstr("of-program"))));
}

TEST(PmixPlugin, RefusesToBecomeAJobOfOne) {
  unsetenv("PMIX_NAMESPACE");
  const auto plugin = load_launcher("pmix", {"net/pmix"});
  uint32_t rank = 0, size = 0;
  nabe_plugin_error error{};
  EXPECT_EQ(plugin.table->join(&rank, &size, &error), NABE_PLUGIN_FAILED);
  EXPECT_THAT(error.text, HasSubstr("no PMIx server"));
  EXPECT_EQ(plugin.table->publish(&rank, sizeof rank, &error), NABE_PLUGIN_FAILED);
  plugin.table->leave();
}

}  // namespace
}  // namespace nabe::net
