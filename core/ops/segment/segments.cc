#include "core/ops/segment/segments.h"

namespace nabe {

// What other ranks learn of a segment.
struct Segments::Advert {
  static Advert of(const Endpoint& endpoint) {
    if (!endpoint.segment) return {};
    const Segment& segment = *endpoint.segment;
    return {reinterpret_cast<uintptr_t>(segment.memory.data()),
            segment.memory.size(),
            segment.window.key,
            segment.block.location(),
            endpoint.index,
            segment.on_device ? uint32_t{NABE_DEVICE_CUDA} : 0};
  }
  SegmentView view(std::byte* local) const { return {base, size, key, local, device_api}; }

  uintptr_t base = 0;
  uintptr_t size = 0;
  nabe_net_key key = {};
  Block::Location block = {};
  uint32_t endpoint = 0;
  uint32_t device_api = 0;
};

void Segments::set_own(const Endpoint& endpoint) {
  const Advert own = Advert::of(endpoint);
  auto* local = own.device_api == 0 ? reinterpret_cast<std::byte*>(own.base) : nullptr;
  directory_.set_segment(directory_.me(), endpoint.index, own.view(local));
  teams_.refresh_all();
}

// Where the CPU reaches the segment here, or null.
std::byte* Segments::map_published(Transport& transport, Rank owner, const Advert& theirs) {
  const std::pair key = {owner, theirs.endpoint};
  auto known = published_.extract(key);
  Block block = known && known.mapped().location().offset == theirs.block.offset
                    ? std::move(known.mapped())
                    : transport.map(theirs.block);
  if (block.location().offset == 0) return nullptr;
  if (theirs.device_api == 0) return (published_[key] = std::move(block)).rows<std::byte>(0).data();
  devices_.segments.add_neighbours(owner, theirs.endpoint, std::move(block));
  return nullptr;
}

Segment& Segments::keep(std::unique_ptr<Segment> segment) {
  const std::lock_guard lock(mutex_);
  const Segment* address = segment.get();
  return *(segments_[address] = std::move(segment));
}

// Leaves the segment with no memory and no endpoints.
Segment Segments::take_contents(Segment& segment) {
  for (Endpoint* endpoint : segment.endpoints) {
    endpoint->segment = nullptr;
    set_own(*endpoint);
    if (segment.on_device) devices_.segments.remove(directory_.me(), endpoint->index);
  }
  Segment contents = std::exchange(segment, {});
  segment.notes = contents.notes;
  return contents;
}

// It may wait for neighbours, so the caller does not hold the mutex.
void Segments::release(Segment contents, const char* call) {
  if (contents.on_device) on_devices_.recall(contents, call);
  contents.window = {};
  contents.local_windows.clear();
  contents.block.discard();
}

Endpoint& Segments::create_endpoint() {
  const std::lock_guard lock(mutex_);
  if (endpoint_count_ == kMaxEndpoints) {
    throw Refusal(Refusal::kResource,
                  format_text("this rank has %u endpoints, which is the limit", kMaxEndpoints));
  }
  Endpoint& endpoint = endpoints_[endpoint_count_];
  endpoint.index = endpoint_count_++;
  return endpoint;
}

Segment& Segments::create(void* address, size_t size, const MemoryKind* kind) {
  if (size == 0) throw Refusal(Refusal::kBadArgument, "a segment cannot have zero bytes");
  auto segment = std::make_unique<Segment>();
  if (kind) {
    on_devices_.place(*segment, *kind, address, size);
    return keep(std::move(segment));
  }
  if (!address) {
    const SegmentBudget memory_only = {budget.host_memory, 1, std::nullopt};
    if (const auto refusal = memory_only.refusal(size, 0))
      throw Refusal(Refusal::kResource, *refusal);
    size = pshm::round_up(size, pshm::page_size());
    segment->block = Block(job_.region(), Block::share(job_.region(), size, 1));
    address = segment->block.rows<std::byte>(size).data();
  }
  segment->memory = {static_cast<std::byte*>(address), size};
  segment->window = transports_.widest().expose(segment->memory, true, {});
  return keep(std::move(segment));
}

void Segments::destroy(Segment& segment, const char* call) {
  std::unique_lock lock(mutex_);
  if (attached_ && first_endpoint().segment == &segment) {
    fail(call, "the segment from gex_Segment_Attach cannot be destroyed");
  }
  Segment contents = take_contents(segment);
  segments_.erase(&segment);
  lock.unlock();
  release(std::move(contents), call);
}

void Segments::empty_freed(const char* call) {
  std::vector<Segment> freed;
  std::unique_lock lock(mutex_);
  for (const auto& [address, segment] : segments_) {
    if (segment->on_device && DeviceSegments::is_shared_and_freed(*segment))
      freed.push_back(take_contents(*segment));
  }
  lock.unlock();
  for (Segment& contents : freed) release(std::move(contents), call);
}

void Segments::bind(Endpoint& endpoint, Segment& segment) {
  const std::lock_guard lock(mutex_);
  if (endpoint.segment) throw Refusal(Refusal::kBadArgument, "the endpoint already has a segment");
  if (segment.on_device) {
    if (endpoint.index == 0) {
      throw Refusal(Refusal::kBadArgument,
                    "the first endpoint cannot have a device segment; create another for it");
    }
    devices_.segments.add_own(directory_.me(), endpoint.index, segment.on_device);
  } else {
    segment.local_windows.push_back(
        transports_.widest().expose_to_own(endpoint.index, segment.memory));
  }
  endpoint.segment = &segment;
  segment.endpoints.push_back(&endpoint);
  set_own(endpoint);
}

void Segments::publish(Team& team, std::span<Endpoint* const> endpoints, const char* call) {
  const Caller caller = {coll::Purpose::kPublish, call};
  uint64_t most = endpoints.size();
  team.reduce({&most, 1}, NABE_MAX, caller);
  std::vector<Advert> mine(most);
  std::ranges::transform(endpoints, mine.begin(),
                         [](const Endpoint* endpoint) { return Advert::of(*endpoint); });
  const Block gathered = team.gather(std::as_bytes(std::span(mine)), caller);
  const std::span all = gathered.rows<const Advert>(most * team.size());
  {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < all.size(); ++i) {
      const Advert& theirs = all[i];
      const Peer& peer = team._peers[i / most];
      const Rank rank = peer._job_rank;
      if (theirs.size == 0 || (theirs.endpoint == 0 && attached_)) continue;
      // The owner of a segment that the CPU cannot map serves the others. They serve the owner of a
      // device segment in turn, which has them unmap it before it is freed.
      Transport& transport = transports_.to(peer);
      const bool is_mine = rank == directory_.me();
      if ((theirs.device_api != 0 || theirs.block.offset == 0) && team.group().board.size() > 1)
        transport.expect_operations(theirs.device_api != 0 || is_mine);
      if (is_mine) continue;
      directory_.set_segment(rank, theirs.endpoint,
                             theirs.view(map_published(transport, rank, theirs)),
                             team.group().leads());
    }
    teams_.refresh_all();
  }
  // A handler here may answer with a Long as soon as a member has returned.
  team.barrier(caller);
}

}  // namespace nabe
