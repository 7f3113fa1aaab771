#include "core/ops/segment/budget.h"

#include <sys/resource.h>

#include <algorithm>
#include <cinttypes>

#include "pshm/region.h"

namespace nabe {

uint64_t SegmentBudget::offer() const {
  const MemoryShare share = setting.value_or(MemoryShare{0, 0.85, true});
  uint64_t bytes = share.bytes;
  if (bytes == 0) bytes = static_cast<uint64_t>(share.fraction * static_cast<double>(host_memory));
  if (share.per_host) bytes /= host_ranks;
  const uint64_t page = pshm::page_size();
  // A size in the setting rounds up, so that a segment of just that size fits.
  if (share.bytes != 0 && !share.per_host) bytes += page - 1;
  return std::max(std::min({bytes, host_memory, mappable}) / page * page, page);
}

std::optional<std::string> SegmentBudget::refusal(uint64_t size, uint64_t host_total) const {
  const auto over = [&](uint64_t limit, const std::string& source) {
    return format_text("a segment of %s (%" PRIu64 " bytes) is over the limit of %s, from %s",
                       format_bytes(size).c_str(), size, format_bytes(limit).c_str(),
                       source.c_str());
  };
  if (size > host_memory) return over(host_memory, memory_limit().source);
  if (setting) {
    const uint64_t most = SegmentBudget{host_memory, host_ranks, setting}.offer();
    return size > most ? std::optional(over(most, "GASNET_MAX_SEGSIZE")) : std::nullopt;
  }
  if (host_total <= host_memory) return std::nullopt;
  return format_text(
      "a segment of %s brings this host's %u segments to %s, over the limit of %s, from %s; if the "
      "program touches only part of them, set GASNET_MAX_SEGSIZE to the size of one",
      format_bytes(size).c_str(), host_ranks, format_bytes(host_total).c_str(),
      format_bytes(host_memory).c_str(), memory_limit().source.c_str());
}

uint64_t mappable_share(uint32_t members, uint64_t file_size) {
  const uint64_t file_limit = limit_on(RLIMIT_FSIZE);
  // A rank maps its own segment twice.
  const uint64_t most = std::min(address_space_left() / (members + 1),
                                 (file_limit - std::min(file_limit, file_size)) / members);
  return most / 4 * 3;  // the rest is for the program's heap and threads, and for teams
}

}  // namespace nabe
