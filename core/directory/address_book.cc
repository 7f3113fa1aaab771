#include "core/directory/address_book.h"

#include <algorithm>

#include "core/base/fail.h"
#include "core/base/threads.h"
#include "core/directory/extents.h"
#include "pshm/message.h"

namespace nabe {

AddressBook::AddressBook(Job& job, const nabe_net_info& own, std::function<void()> arrived)
    : job_(job),
      arrived_(std::move(arrived)),
      widths_(job.agree(Widths{static_cast<uint32_t>(own.address_size),
                               static_cast<uint32_t>(std::strlen(own.address_text))},
                        [](Widths a, Widths b) {
                          return Widths{std::max(a.address, b.address), std::max(a.text, b.text)};
                        })),
      row_size_(pshm::round_up(sizeof(uint64_t) + entry_size(), sizeof(uint64_t))),
      rows_(job.region().map_named(kAddressExtent, job.size() * row_size_)) {
  std::array<char, sizeof own.address + sizeof own.address_text> mine = {};
  std::memcpy(mine.data(), own.address, own.address_size);
  std::memcpy(&mine[widths_.address], own.address_text, std::strlen(own.address_text));
  const auto entry_of = job.exchange()(mine);
  if (job.layout().neighborhoods.my_index() == 0) {
    std::string all;
    for (uint32_t member = 0; member < job.exchange().members(); ++member) {
      all.append(entry_of(member).data(), entry_size());
      enter(job.host_state().records()[member].rank,
            std::string_view(all).substr(member * entry_size()));
    }
    if (job.placement().server) job.placement().server->offer_addresses(all);
  }
  job.agree(true, std::logical_and());
}

std::atomic<uint64_t>& AddressBook::known(Rank rank) const {
  return *rows_.as<std::atomic<uint64_t>>(rank * row_size_);
}

// A neighbour may be writing the same bytes.
void AddressBook::enter(Rank rank, std::string_view bytes) const {
  if (known(rank) != 0) return;
  bytes.copy(entry(rank), entry_size());
  known(rank) = 1;
}

const void* AddressBook::find(Rank rank) {
  if (known(rank) != 0) return entry(rank);
  const uint32_t neighborhood = job_.layout().neighborhoods.part_of(rank);
  const std::lock_guard lock(fetching_);
  Fetcher* idle = nullptr;
  for (Fetcher& fetcher : fetchers_) {
    if (fetcher.busy && fetcher.neighborhood == neighborhood) return nullptr;
    if (!fetcher.busy) idle = &fetcher;
  }
  if (!idle || known(rank) != 0) return nullptr;
  ++fetches_;
  idle->neighborhood = neighborhood;
  idle->busy = true;
  idle->thread = start_stoppable_thread("addresses", [this, idle](const std::stop_token&) {
    try {
      fetch(idle->neighborhood);
    } catch (const std::runtime_error& error) {
      // It stays busy, so that nobody asks again.
      if (job_.host_state().turns_out_to_be_ending()) return;
      fail(nullptr, "%s", error.what());
    }
    idle->busy = false;
    arrived_();
  });
  return nullptr;
}

void AddressBook::fetch(uint32_t neighborhood) const {
  const Contact leader = job_.placement().leaders[neighborhood].contact();
  const LeaderRequest request = {job_.host_state().facts().secret, job_.rank(),
                                 LeaderRequest::kAddresses};
  const std::string all = ask_leader(leader, request, job_.settings().network_timeout).message;
  const std::span<const Rank> members = job_.layout().neighborhoods.part(neighborhood);
  if (all.size() != members.size() * entry_size())
    throw std::runtime_error(leader.name() + " sent a damaged list of addresses");
  for (size_t i = 0; i < members.size(); ++i)
    enter(members[i], std::string_view(all).substr(i * entry_size()));
}

std::string AddressBook::text_of(Rank rank) const {
  if (known(rank) == 0) return "";
  const char* text = entry(rank) + widths_.address;
  return {text, strnlen(text, widths_.text)};
}

}  // namespace nabe
