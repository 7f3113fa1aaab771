// How all ranks get their first segments together.
#include "core/ops/segment/segments.h"

namespace nabe {

// Collective. Returns the address that all will try, unless some rank's size is over its limit.
// Programs written against GASNet often take for granted that it is the same on every rank.
uintptr_t Segments::agree_on_sizes(std::span<const uint64_t> sizes, const Caller& caller) {
  const Rank me = directory_.me();
  uint64_t host_total = 0;
  for (const Rank rank : job_.layout().hosts.mates())
    host_total += std::min(sizes[rank], budget.host_memory);
  const std::optional<std::string> refusal = budget.refusal(sizes[me], host_total);
  // At random, in a part of the address space that the heap, libraries and sanitizers leave alone.
  const uintptr_t proposal =
      me == 0 ? (uintptr_t{1} << 45) + (random_secret()[0] % (1 << 20) << 21) : UINT64_MAX;
  std::array<uint64_t, 2> least = {refusal ? me : kNoRank, proposal};
  teams_.world().reduce(least, NABE_MIN, caller);
  const auto [first_refused, address] = least;
  if (first_refused == kNoRank) return address;
  // One rank explains, and the others stay until it has.
  if (first_refused == me) warn(caller.call, refusal.value_or(""));
  teams_.world().barrier(caller);
  throw Refusal(Refusal::kResource, "");
}

Segment* Segments::attach(size_t size, const char* call, void (*prepare)(void*, uintptr_t)) {
  if (attached_ || first_endpoint().segment)
    throw Refusal(Refusal::kBadArgument, "this rank already has its segment");
  Team& world = teams_.world();
  const Caller caller = {coll::Purpose::kAttach, call};
  const RankTable<uint64_t> sizes(job_, kSizeExtent);
  world.gather_shared(uint64_t{size}, sizes.rows(), caller);
  const AttachedSegments& memory =
      attached_.emplace(job_, sizes.rows(), agree_on_sizes(sizes.rows(), caller));
  devices_.attached = &memory;

  Segment* segment = nullptr;
  SegmentView own;
  if (size != 0) {
    if (prepare)
      prepare(memory.own().data(), size);  // before a card's registration places the pages
    segment = &create(memory.own().data(), size, nullptr);
    bind(first_endpoint(), *segment);
    own = {reinterpret_cast<uintptr_t>(memory.own().data()), size, segment->window.key};
  }
  std::unique_lock lock(mutex_);
  const std::span<SegmentView> views = directory_.shared_views(0);
  lock.unlock();
  world.gather_shared(own, views, caller);
  memory.enter_in(directory_, views);
  teams_.refresh_all();

  // The first rank whose segment a card has refused speaks for all.
  const auto refused = [](const SegmentView& view) { return !is_exposed(view.key); };
  if (segment && !segment->window.refusal.empty() &&
      std::ranges::none_of(views.first(directory_.me()), refused)) {
    warn(nullptr, format_text("provider %s cannot register a segment of %s, so its data travels in "
                              "messages, which is slower: %s",
                              transports_.network()->plugin().provider().c_str(),
                              format_bytes(size).c_str(), segment->window.refusal.c_str()));
  }
  // A quicker rank may send at once, to handlers that this one registers only after it returns.
  world.barrier({caller.purpose, call, Scope::kAllButRequests});
  return segment;
}

}  // namespace nabe
