// A plugin for the loader's tests. Its constructor misbehaves as some providers' libraries do.
#include <nabe/plugin.h>
#include <sched.h>

#include <csignal>
#include <cstdlib>

#ifndef FAKE_VERSION
#define FAKE_VERSION NABE_PLUGIN_VERSION
#endif

namespace {

bool told_to_behave = false;

__attribute__((constructor)) void misbehave() {
  told_to_behave = std::getenv("IPATH_NO_BACKTRACE") != nullptr;
  std::signal(SIGTERM, [](int) {});
  std::signal(SIGUSR1, SIG_DFL);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  // Stands for what the program's other threads do during the load.
  if (const char* address = std::getenv("FAKE_MEANWHILE"))
    reinterpret_cast<void (*)()>(std::strtoull(address, nullptr, 10))();
}

constexpr nabe_net_plugin table() {
  nabe_net_plugin plugin{};
  plugin.version = FAKE_VERSION;
  plugin.poll = [](nabe_net*) -> unsigned { return told_to_behave; };
  return plugin;
}

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_net_plugin nabe_net_table = table();
