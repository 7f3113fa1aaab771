#include "core/launch/rendezvous/local_ranks.h"

#include <sys/socket.h>

#include <algorithm>
#include <system_error>

#include "core/base/quantity.h"
#include "core/base/threads.h"

namespace nabe {
namespace {

using pshm::Descriptor;

// A name that stays bound for this long with nobody listening is no rank's.
constexpr auto kTimeToListen = std::chrono::seconds(10);

struct SignInSheet {
  std::atomic<uint32_t> count;
  std::array<LocalRank, kMaxRanksPerHost> ranks;
};

size_t sheet_bytes(Rank ranks) {
  return offsetof(SignInSheet, ranks) + std::min(ranks, kMaxRanksPerHost) * sizeof(LocalRank);
}

// Another rank's sheet; or else none, and then `listener` is set unless a stranger has the name.
Descriptor fetch_sheet(uint64_t socket, const MemoryRequest& request, Descriptor& listener) {
  for (Stopwatch waited; waited.elapsed() < kTimeToListen; std::this_thread::yield()) {
    std::vector<Descriptor> files = request_memory(socket, request);
    if (!files.empty()) return std::move(files[0]);
    if (errno == EACCES) break;
    try {
      listener = listen_locally(memory_socket(socket));
      break;
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::address_in_use) throw;
    }
  }
  return {};
}

std::jthread hand_out(const Descriptor& listener, MemoryServer thread) {
  return start_stoppable_thread(
      "sign-in", [&listener, thread = std::move(thread)](const std::stop_token& stop) {
        const std::stop_callback wake(stop, [&] { shutdown(listener.get(), SHUT_RDWR); });
        while (await_input(listener, kNoTimeout) && !stop.stop_requested()) thread.answer(listener);
      });
}

}  // namespace

std::vector<LocalRank> find_local_ranks(Fences& fences, uint64_t socket, const Secret& secret,
                                        const LocalRank& mine) {
  Descriptor listener;
  Descriptor file = fetch_sheet(socket, {secret, mine.rank}, listener);
  if (!file) file = pshm::create_file("nabe-sign-in", sheet_bytes(fences.size()));
  const auto the_sheet = [&](Rank) { return std::vector{file.get()}; };
  const std::jthread server =
      listener ? hand_out(listener, {secret, fences.size(), the_sheet}) : std::jthread();

  const pshm::Mapping memory(file, 0, sheet_bytes(fences.size()));
  SignInSheet& sheet = *memory.as<SignInSheet>();
  const uint32_t room = std::min(fences.size(), kMaxRanksPerHost);
  if (const uint32_t line = sheet.count++; line < room) sheet.ranks[line] = mine;
  fences.publish({});
  if (sheet.count > room) {
    throw std::runtime_error(format_text("%u ranks are on %s, which is over the limit of %u",
                                         sheet.count.load(), host_name().c_str(), room));
  }
  std::vector<LocalRank> ranks(sheet.ranks.begin(), sheet.ranks.begin() + sheet.count);
  std::ranges::sort(ranks, {}, &LocalRank::rank);
  if (std::ranges::adjacent_find(ranks, {}, &LocalRank::rank) != ranks.end())
    throw std::runtime_error("two processes on " + host_name() + " have joined as the same rank");
  return ranks;
}

}  // namespace nabe
