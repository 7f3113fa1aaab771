#include "core/segment/segments.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/config/per_job.h"
#include "core/device/segment_table.h"
#include "core/job/fail.h"
#include "core/job/rank_table.h"
#include "core/link/link.h"
#include "core/rma/service.h"
#include "core/segment/device_segments.h"

namespace nabe::segments {
namespace {

struct State {
  std::mutex mutex;
  SegmentBudget budget;
  std::array<Endpoint, kMaxEndpoints> endpoints;
  uint32_t endpoint_count = 1;
  std::map<const Segment*, std::unique_ptr<Segment>> segments;
  bool attached = false;
  std::map<uint32_t, RankTable<SegmentView>> views;  // by endpoint
  pshm::Mapping own;
  pshm::Mapping neighbours;                              // every attached segment here
  std::map<std::pair<Rank, uint32_t>, Block> published;  // by neighbour and endpoint
};

State& state() { return per_job<State>(); }

// What other ranks learn of a segment.
struct Advert {
  uintptr_t base = 0;
  uintptr_t size = 0;
  nabe_net_key key = {};
  Block::Location block = {};
  uint32_t endpoint = 0;
  uint32_t device_api = 0;

  SegmentView view(std::byte* local) const { return {base, size, key, local, device_api}; }
};

Advert advert(const Endpoint& endpoint) {
  if (!endpoint.segment) return {};
  const Segment& segment = *endpoint.segment;
  return {reinterpret_cast<uintptr_t>(segment.memory.data()),
          segment.memory.size(),
          segment.key,
          segment.block.location(),
          endpoint.index,
          segment.on_device ? uint32_t{NABE_DEVICE_CUDA} : 0};
}

// The caller holds the mutex.
std::span<SegmentView> views_of(uint32_t endpoint) {
  const auto [known, is_new] = state().views.try_emplace(endpoint, kFirstViewExtent + endpoint);
  if (is_new) directory.open_segments(endpoint, known->second.rows().data());
  return known->second.rows();
}

void set_own(const Endpoint& endpoint) {
  const Advert own = advert(endpoint);
  auto* local = own.device_api == 0 ? reinterpret_cast<std::byte*>(own.base) : nullptr;
  views_of(endpoint.index);
  directory.set_segment(directory.me(), endpoint.index, own.view(local));
  Team::refresh_all();
}

// Null for a segment in the neighbour's own memory, or on a device. The caller holds the mutex.
std::byte* map_published(Rank neighbour, const Advert& theirs) {
  Block& block = state().published[{neighbour, theirs.endpoint}];
  if (theirs.device_api != 0) {
    block = Block();
    device::segment_table().add_neighbours(neighbour, theirs.endpoint, theirs.block);
    return nullptr;
  }
  if (block.location().offset != theirs.block.offset)
    block = theirs.block.offset != 0 ? Block::join(theirs.block) : Block();
  return block.rows<std::byte>(0).data();
}

// The owner of a segment that the CPU cannot map serves its neighbours. They serve the owner of a
// device segment in turn, which has them unmap it before it is freed.
void prepare_services(const Peer& neighbour, const Advert& theirs) {
  if (theirs.device_api != 0 || (theirs.block.offset == 0 && is_self(neighbour))) {
    rma::serve_neighbours();
  } else if (theirs.block.offset == 0) {
    rma::open_neighbour_services();
  }
}

// At random, in a part of the address space that the heap, libraries and sanitizers leave alone.
uintptr_t propose_address() {
  return (uintptr_t{1} << 45) + (random_secret()[0] % (1 << 20) << 21);
}

// Collective. Returns the address that all will try, unless some rank's size is over its limit.
uintptr_t agree_on_sizes(std::span<const uint64_t> sizes, const Caller& caller) {
  uint64_t host_total = 0;
  for (const Rank rank : job().layout().hosts.mates())
    host_total += std::min(sizes[rank], budget().host_memory);
  const std::optional<std::string> refusal = budget().refusal(sizes[directory.me()], host_total);

  std::array<uint64_t, 2> least = {refusal ? directory.me() : kNoRank,
                                   directory.me() == 0 ? propose_address() : UINT64_MAX};
  Team::world().reduce(least, NABE_MIN, caller);
  const auto [first_refused, address] = least;
  if (first_refused == kNoRank) return address;
  // One rank explains, and the others stay until it has.
  if (first_refused == directory.me()) warn(caller.call, refusal.value_or(""));
  Team::world().barrier(caller);
  throw Refusal(Refusal::kResource, "");
}

Segment& keep(std::unique_ptr<Segment> segment, std::string* why_unexposed = nullptr) {
  if (link::the_link && !segment->on_device)
    segment->window = link::the_link->expose(segment->memory, true, segment->key, why_unexposed);
  const std::lock_guard lock(state().mutex);
  const Segment* address = segment.get();
  return *(state().segments[address] = std::move(segment));
}

// Leaves the segment with no memory and no endpoints. The caller holds the mutex.
Segment take_contents(Segment& segment) {
  for (Endpoint* endpoint : segment.endpoints) {
    endpoint->segment = nullptr;
    set_own(*endpoint);
    if (segment.on_device) device::segment_table().remove(directory.me(), endpoint->index);
  }
  Segment contents = std::exchange(segment, {});
  segment.notes = contents.notes;
  return contents;
}

// It may wait for neighbours, so the caller does not hold the mutex.
void release(Segment contents, const char* call) {
  if (contents.on_device) recall_from_neighbours(contents, call);
  if (contents.window) link::the_link->withdraw(contents.window);
  contents.block.discard();
}

// One rank speaks for all.
void note_unexposed(std::span<const SegmentView> views, const std::string& why) {
  const auto unexposed = [](const SegmentView& view) { return !link::is_exposed(view.key); };
  if (why.empty() || std::ranges::any_of(views.first(directory.me()), unexposed)) return;
  warn(nullptr, format_text("provider %s cannot register a segment of %s, so its data travels in "
                            "messages, which is slower: %s",
                            link::the_link->network().provider().c_str(),
                            format_bytes(views[directory.me()].size).c_str(), why.c_str()));
}

}  // namespace

SegmentBudget& budget() { return state().budget; }

Endpoint& endpoint(uint8_t index) { return state().endpoints[index]; }

Endpoint& create_endpoint() {
  const std::lock_guard lock(state().mutex);
  if (state().endpoint_count == kMaxEndpoints) {
    throw Refusal(Refusal::kResource,
                  format_text("this rank has %u endpoints, which is the limit", kMaxEndpoints));
  }
  Endpoint& endpoint = state().endpoints[state().endpoint_count];
  endpoint.index = state().endpoint_count++;
  return endpoint;
}

Segment* attach(size_t size, const char* call, void (*prepare)(void*, uintptr_t)) {
  if (state().attached || first_endpoint().segment) {
    throw Refusal(Refusal::kBadArgument, "this rank already has its segment");
  }
  const Caller caller = {coll::Purpose::kAttach, call};
  const RankTable<uint64_t> size_table(kSizeExtent);
  const std::span<uint64_t> sizes = size_table.rows();
  Team::world().gather_shared(uint64_t{size}, sizes, caller);
  const uintptr_t address = agree_on_sizes(sizes, caller);
  state().attached = true;

  // One mapping holds every neighbour's.
  const std::span<const Rank> neighbours = job().layout().neighborhoods.mates();
  std::map<Rank, size_t> offsets;
  size_t total = 0;
  for (const Rank rank : neighbours) {
    offsets[rank] = total;
    total += pshm::round_up(sizes[rank] + 1, pshm::page_size());
  }
  const uint64_t extent = job().region().named(kSegmentExtent, total);
  state().neighbours = job().region().map(extent, total);
  std::byte* all = state().neighbours.data();

  // This rank's own is mapped again, apart, so that an overrun faults instead of reaching a
  // neighbour. It has the same address on every rank where that is free, as programs written
  // against GASNet often take for granted.
  if (size != 0) state().own = job().region().map(extent + offsets[directory.me()], size, address);
  std::byte* mine = state().own.data();
  device::note_attached({extent, {all, total}, {mine, size}, offsets[directory.me()]});
  Segment* segment = nullptr;
  std::string why_unexposed;
  if (size != 0) {
    if (prepare) prepare(mine, size);  // before a card's registration places the pages
    auto attached = std::make_unique<Segment>();
    attached->memory = {mine, size};
    segment = &keep(std::move(attached), &why_unexposed);
    bind(first_endpoint(), *segment);
  }

  const std::span<SegmentView> views = [] {
    const std::lock_guard lock(state().mutex);
    return views_of(0);
  }();
  const Advert own = advert(first_endpoint());
  Team::world().gather_shared(SegmentView{own.base, own.size, own.key}, views, caller);
  for (const Rank rank : neighbours) {
    if (sizes[rank] == 0 || rank == directory.me()) continue;
    directory.set_segment(
        rank, 0, {views[rank].base, views[rank].size, views[rank].key, all + offsets[rank]});
  }
  Team::refresh_all();
  note_unexposed(views, why_unexposed);
  // A quicker rank may send at once, to handlers that this one registers only after it returns.
  Team::world().barrier({caller.purpose, call, Scope::kAllButRequests});
  return segment;
}

Segment& create(void* address, size_t size, const MemoryKind* kind) {
  if (size == 0) throw Refusal(Refusal::kBadArgument, "a segment cannot have zero bytes");
  auto segment = std::make_unique<Segment>();
  if (kind) {
    put_on_device(*segment, *kind, address, size);
    return keep(std::move(segment));
  }
  if (!address) {
    const SegmentBudget memory_only = {budget().host_memory, 1, std::nullopt};
    if (const auto refusal = memory_only.refusal(size, 0))
      throw Refusal(Refusal::kResource, *refusal);
    size = pshm::round_up(size, pshm::page_size());
    segment->block = Block(Block::share(size, 1));
    address = segment->block.rows<std::byte>(size).data();
  }
  segment->memory = {static_cast<std::byte*>(address), size};
  return keep(std::move(segment));
}

void destroy(Segment& segment, const char* call) {
  std::unique_lock lock(state().mutex);
  if (state().attached && first_endpoint().segment == &segment) {
    fail(call, "the segment from gex_Segment_Attach cannot be destroyed");
  }
  Segment contents = take_contents(segment);
  state().segments.erase(&segment);
  lock.unlock();
  release(std::move(contents), call);
}

void empty_freed(const char* call) {
  std::vector<Segment> freed;
  std::unique_lock lock(state().mutex);
  for (const auto& [address, segment] : state().segments) {
    if (segment->on_device && is_shared_and_freed(*segment))
      freed.push_back(take_contents(*segment));
  }
  lock.unlock();
  for (Segment& contents : freed) release(std::move(contents), call);
}

void bind(Endpoint& endpoint, Segment& segment) {
  const std::lock_guard lock(state().mutex);
  if (endpoint.segment) throw Refusal(Refusal::kBadArgument, "the endpoint already has a segment");
  if (segment.on_device) {
    if (endpoint.index == 0) {
      throw Refusal(Refusal::kBadArgument,
                    "the first endpoint cannot have a device segment; create another for it");
    }
    device::segment_table().add_own(directory.me(), endpoint.index, segment.on_device);
  }
  endpoint.segment = &segment;
  segment.endpoints.push_back(&endpoint);
  set_own(endpoint);
}

void publish(Team& team, std::span<Endpoint* const> endpoints, const char* call) {
  const Caller caller = {coll::Purpose::kPublish, call};
  uint64_t most = endpoints.size();
  team.reduce({&most, 1}, NABE_MAX, caller);
  std::vector<Advert> mine(most);
  std::ranges::transform(endpoints, mine.begin(),
                         [](const Endpoint* endpoint) { return advert(*endpoint); });
  const Block gathered = team.gather(std::as_bytes(std::span(mine)), caller);
  const std::span all = gathered.rows<const Advert>(most * team.size());
  {
    const std::lock_guard lock(state().mutex);
    for (size_t i = 0; i < all.size(); ++i) {
      const Advert& theirs = all[i];
      const Peer& peer = team._peers[i / most];
      const Rank rank = peer._job_rank;
      if (theirs.size == 0 || (theirs.endpoint == 0 && state().attached)) continue;
      if (is_neighbour(peer) && team.group().board.size() > 1) prepare_services(peer, theirs);
      if (is_self(peer)) continue;
      views_of(theirs.endpoint);
      if (!is_neighbour(peer) && !team.group().leads()) continue;
      std::byte* local = is_neighbour(peer) ? map_published(rank, theirs) : nullptr;
      directory.set_segment(rank, theirs.endpoint, theirs.view(local));
    }
    Team::refresh_all();
  }
  // A handler here may answer with a Long as soon as a member has returned.
  team.barrier(caller);
}

}  // namespace nabe::segments
