// Feeds frames through every check on the way in, then uses what passed as the library would.
// The segment has no mapped neighbours, so an access outside it crashes.
#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

#include "core/ops/rma/servers.h"
#include "core/transport/network/packet.h"

namespace nabe::network {
namespace {

constexpr uintptr_t kBase = 0x10000000;
constexpr size_t kSize = 0x10000;
constexpr Expectations kExpected = {{0, 1}, 3};
constexpr SegmentView kSegment = {kBase, kSize};

void require(bool condition) {
  if (!condition) abort();
}

void serve(uint8_t service, Bytes request) {
  std::vector<std::byte> answer;
  const bool done = rma::serve(static_cast<rma::Service>(service), request, kSegment, answer);
  require(answer.size() <= (done ? rma::kMaxService : 0));
}

void deliver(am::Tag tag, Bytes body, Rank source) {
  require(tag.source() == source && tag.args() <= am::kMaxArgs && tag.handler() >= am::kAm2Handler);
  require(tag.args() * sizeof(am::Arg) <= body.size());
  if (!(tag.traits() & am::kLong)) return;
  const size_t carried = body.size() - tag.args() * sizeof(am::Arg) - sizeof(am::Landing);
  const auto landing = load<am::Landing>(body.data() + carried);
  require(carried == (tag.traits() & am::kCarried ? landing.size : 0));
}

void receive(Bytes bytes, Reassembly& reassembly) {
  const std::optional<PacketHeader> header = check_header(bytes, kExpected);
  if (!header) return;
  require(header->secret == kExpected.secret && header->source < kExpected.ranks);
  std::optional<std::vector<std::byte>> whole;
  if (header->total != bytes.size()) {
    if (!(whole = reassembly.add(*header, bytes))) return;
    bytes = *whole;
  }
  if (!check_records(bytes, header->source)) return;
  bytes = bytes.subspan(sizeof(PacketHeader));
  for_each_record(bytes, [&](const RecordHeader& record, size_t at) {
    require(at + record.size <= bytes.size());
    const std::vector<std::byte> body(bytes.begin() + at, bytes.begin() + at + record.size);
    if (record.kind <= Class::kReply) deliver(am::Tag(record.tag), body, header->source);
    if (record.kind == Class::kService) serve(record.tag, body);
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const void* segment = mmap(reinterpret_cast<void*>(kBase), kSize, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  require(segment != MAP_FAILED);
  FuzzedDataProvider input(data, size);
  Reassembly reassembly;
  while (input.remaining_bytes() != 0) {
    // Besides raw frames, inputs that start past the outer checks.
    const auto form = input.ConsumeIntegral<uint8_t>();
    std::vector<std::byte> bytes = input.ConsumeBytes<std::byte>(input.ConsumeIntegral<uint8_t>());
    if (form % 3 == 1) {
      const PacketHeader header = {
          kExpected.secret, 0, static_cast<uint32_t>(sizeof header + bytes.size()), 0, 0, {}, 0};
      bytes.insert(bytes.begin(), bytes_of(header).begin(), bytes_of(header).end());
    }
    if (form % 3 == 2) {
      serve(form / 3 % 4, bytes);
    } else {
      receive(bytes, reassembly);
    }
  }
  return 0;
}

}  // namespace nabe::network
