#include "core/launch/launchers/detection.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "core/base/environment.h"
#include "core/base/quantity.h"
#include "net/loader.h"
#include "net/pmi/channel.h"

namespace nabe {
namespace {

// The launcher ends the task at once, so its last words get this long to be passed on.
constexpr std::chrono::milliseconds kTimeForOutput(200);

std::atomic<const nabe_launcher_plugin*> joined_through_pmi = nullptr;

}  // namespace

std::optional<LauncherSigns> detect_launcher() {
  const std::string entries = pack_environment();
  const Environment task(entries);
  return has_launcher_marks(task) ? read_signs(task, ancestors()) : std::nullopt;
}

void take_place(const LauncherSigns& signs) { setenv(net::pmi::kJoinedAs, signs.place.c_str(), 1); }

Launcher join_launcher(const LauncherSigns& signs, const std::vector<std::string>& folders) {
  const auto failure = [&](const char* cause) {
    return std::runtime_error(format_text(
        "started as one of several tasks of %s (%s), but cannot join them: %s. To make one job, "
        "%s; for a job of its own, start the program with `nabe run`",
        signs.kind->name, signs.evidence.c_str(), cause, signs.kind->remedy));
  };
  if (signs.channel.empty()) throw failure("that launcher offers it neither PMIx nor PMI");
  take_place(signs);
  Launcher launcher = {signs.channel == kPmixChannel ? "pmix" : "pmi"};
  launcher.pid = signs.pid;
  try {
    launcher.table = net::load_launcher(launcher.name, folders).table;
  } catch (const net::LoadError& error) {
    throw failure(error.what());
  }
  nabe_plugin_error error = {};
  if (launcher.table->join(&launcher.rank, &launcher.size, &error) != NABE_PLUGIN_OK) {
    throw failure(error.text);
  }
  if (signs.channel != kPmixChannel) joined_through_pmi = launcher.table;
  return launcher;
}

void end_launchers_job(int status, const std::vector<std::string>& folders) noexcept {
  try {
    const std::optional<LauncherSigns> signs = detect_launcher();
    if (signs && signs->channel != kPmixChannel) join_launcher(*signs, folders);
  } catch (const std::exception&) {
    return;  // the task has given its own reason already
  }
  if (!joined_through_pmi) return;
  std::this_thread::sleep_for(kTimeForOutput);
  joined_through_pmi.load()->abort(status);
}

}  // namespace nabe
