// This rank's segments and endpoints. The library's own segments are in the neighborhood's region,
// and every neighbour maps them; one in the program's memory is reached through its owner.
#pragma once

#include "core/ops/segment/budget.h"
#include "core/ops/segment/device_segments.h"
#include "core/ops/team/teams.h"

namespace nabe {

// Its calls throw Refusal.
class Segments {
 public:
  Segments(Job& job, Directory& directory, Transports& transports, Teams& teams,
           device::Devices& devices, DeviceSegments& on_devices)
      : job_(job),
        directory_(directory),
        transports_(transports),
        teams_(teams),
        devices_(devices),
        on_devices_(on_devices) {}

  Endpoint& endpoint(uint8_t index) { return endpoints_[index]; }
  Endpoint& first_endpoint() { return endpoint(0); }
  Endpoint& create_endpoint();

  // Collective over the job; if one rank's is refused, all are. Zero bytes gives no segment.
  // `prepare`, if not null, sees the memory before the network and any other rank can.
  Segment* attach(size_t size, const char* call, void (*prepare)(void*, uintptr_t));
  // `address` is the program's memory, or null. Without a kind, the memory is the host's.
  Segment& create(void* address, size_t size, const MemoryKind* kind);
  void destroy(Segment& segment, const char* call);
  // UPC++ frees a segment's device memory and never destroys the segment. The device gets that
  // memory back only when the neighbours have unmapped it, so this empties every such segment.
  void empty_freed(const char* call);
  void bind(Endpoint& endpoint, Segment& segment);
  // Collective.
  void publish(Team& team, std::span<Endpoint* const> endpoints, const char* call);

  SegmentBudget budget;

 private:
  struct Advert;

  uintptr_t agree_on_sizes(std::span<const uint64_t> sizes, const Caller& caller);
  Segment& keep(std::unique_ptr<Segment> segment);
  void release(Segment contents, const char* call);
  // The caller of these three holds the mutex.
  void set_own(const Endpoint& endpoint);
  Segment take_contents(Segment& segment);
  std::byte* map_published(Transport& transport, Rank owner, const Advert& theirs);

  Job& job_;
  Directory& directory_;
  Transports& transports_;
  Teams& teams_;
  device::Devices& devices_;
  DeviceSegments& on_devices_;

  std::mutex mutex_;
  std::array<Endpoint, kMaxEndpoints> endpoints_;
  uint32_t endpoint_count_ = 1;
  std::optional<AttachedSegments> attached_;
  std::map<const Segment*, std::unique_ptr<Segment>> segments_;
  std::map<std::pair<Rank, uint32_t>, Block> published_;  // by neighbour and endpoint
};

}  // namespace nabe
