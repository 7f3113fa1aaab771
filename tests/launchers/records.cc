// Passes records of many sizes through the table of whichever launcher started it, and checks every
// byte. Odd rounds leave rank 0 with nothing to give.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "core/launch/launchers/detection.h"

namespace {

std::string record(uint32_t rank, size_t size) {
  std::string bytes(size > 1 ? size - rank % 2 : size, 0);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i * 7 + i / 256 + rank);
  return bytes;
}

void exchange(const nabe::Launcher& launcher, size_t size, uint32_t first_giver) {
  nabe_plugin_error error = {};
  const auto check = [&](nabe_plugin_status status) {
    if (status != NABE_PLUGIN_OK) throw std::runtime_error(error.text);
  };
  const std::string mine = record(launcher.rank, launcher.rank < first_giver ? 0 : size);
  check(launcher.table->publish(mine.data(), mine.size(), &error));
  for (uint32_t rank = first_giver; size != 0 && rank < launcher.size; ++rank) {
    const void* bytes = nullptr;
    size_t length = 0;
    check(launcher.table->fetch(rank, &bytes, &length, &error));
    if (std::string_view(static_cast<const char*>(bytes), length) != record(rank, size)) {
      throw std::runtime_error("a record of " + std::to_string(size) + " bytes has changed");
    }
  }
}

}  // namespace

int main() try {
  const std::optional<nabe::LauncherSigns> signs = nabe::detect_launcher();
  if (!signs) throw std::runtime_error("no launcher started this");
  const auto bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const nabe::Launcher launcher = nabe::join_launcher(*signs, {bin / "../lib"});
  uint32_t round = 0;
  for (const size_t size : {1, 3, 0, 598, 1194, 65536, 65536})
    exchange(launcher, size, round++ % 2);
  if (launcher.rank == 0) printf("%u ranks, %s\n", launcher.size, launcher.name.c_str());
  fflush(stdout);
  launcher.table->leave();
} catch (const std::exception& error) {
  fprintf(stderr, "records: %s\n", error.what());
  return 1;
}
