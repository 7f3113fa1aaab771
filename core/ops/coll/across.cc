#include "core/ops/coll/across.h"

#include <bit>

#include "core/ops/coll/messages.h"

namespace nabe::coll {
namespace {

// A round is named by its distance, and a stage of the algorithm above that.
constexpr uint32_t kSecondStage = 1U << 30;
constexpr uint32_t kThirdStage = 1U << 31;

// Above this, leaders reduce shares and then gather them.
constexpr size_t kMostDoubled = size_t{64} << 10;
// Broadcasts need no answer, so a root could fill its readers' memory: after this much, all meet.
constexpr size_t kMostUnanswered = size_t{4} << 20;
constexpr size_t kCostOfMessage = size_t{16} << 10;

uint32_t leader(const Group& group, uint32_t part) {
  return group.partition().part(part % group.parts())[0];
}

// Each round tells a part twice as far away.
Task meet(Group& group) {
  const uint32_t me = group.my_part();
  for (uint32_t distance = 1; distance < group.parts(); distance *= 2) {
    co_await swap(group, kThirdStage | distance, leader(group, me + distance), {},
                  leader(group, me + group.parts() - distance), {});
  }
  group.unanswered = 0;
}

// A power of two of the leaders: the first `extra` pairs each act as one, through their first.
struct Hypercube {
  explicit Hypercube(uint32_t parts) : size(std::bit_floor(parts)), extra(parts - size) {}
  uint32_t corner_of(uint32_t part) const { return part < 2 * extra ? part / 2 : part - extra; }
  uint32_t part_at(uint32_t corner) const { return corner < extra ? 2 * corner : corner + extra; }

  uint32_t size;
  uint32_t extra;
};

// Reduces `mine` into `range`, which may be the same. With `halving`, each round keeps half of the
// range, and the rounds are then undone to gather it, everywhere or at the part `reader`.
Task reduce_in_cube(Group& group, Hypercube cube, uint32_t reader, uint32_t distance,
                    std::span<std::byte> range, const std::byte* mine, bool halving,
                    const Reducer& reducer) {
  const uint32_t corner = cube.corner_of(group.my_part());
  const uint32_t partner = leader(group, cube.part_at(corner ^ distance));
  const bool lower = (corner & distance) == 0;
  std::span kept = range;
  std::span given = range;
  if (halving) {
    const size_t half = range.size() / reducer.element_size() / 2 * reducer.element_size();
    kept = lower ? range.first(half) : range.subspan(half);
    given = lower ? range.subspan(half) : range.first(half);
  }
  const auto own = [&](std::span<std::byte> part) { return mine + (part.data() - range.data()); };
  std::byte* theirs = mine == range.data() ? group.scratch(kept.size()) : kept.data();
  Window loan;
  co_await swap(group, distance, partner, {own(given), given.size()}, partner,
                {theirs, kept.size()}, halving && reader == Group::kEveryone ? &loan : nullptr);
  reducer.combine(lower ? own(kept) : theirs, lower ? theirs : own(kept), kept.data(), kept.size());
  if (2 * distance != cube.size)
    co_await reduce_in_cube(group, cube, reader, 2 * distance, kept, kept.data(), halving, reducer);
  if (!halving) co_return;
  // A corner has done its share once it has sent towards the reader.
  const uint32_t apart = reader == Group::kEveryone ? 0 : corner ^ cube.corner_of(reader);
  if (apart >= 2 * distance) co_return;
  const bool sends = reader == Group::kEveryone || apart >= distance;
  co_await swap(group, kSecondStage | distance, sends ? partner : kNobody, kept,
                apart < distance ? partner : kNobody, given);
}

}  // namespace

Task broadcast_across(Group& group, uint32_t root_part, std::byte* data, size_t size) {
  const uint32_t parts = group.parts();
  const uint32_t place = (group.my_part() + parts - root_part) % parts;
  const uint32_t reach = place == 0 ? std::bit_ceil(parts) : 1U << std::countr_zero(place);
  if (place != 0)
    co_await swap(group, 0, kNobody, {}, leader(group, root_part + place - reach), {data, size});
  for (uint32_t distance = reach / 2; distance != 0; distance /= 2) {
    if (place + distance >= parts) continue;
    co_await swap(group, 0, leader(group, root_part + place + distance), {data, size}, kNobody, {});
  }
  group.unanswered += kCostOfMessage + std::min(size, kMostDoubled);
  if (group.unanswered > kMostUnanswered) co_await meet(group);
}

Task reduce_across(Group& group, uint32_t reader, std::byte* to, const std::byte* from, size_t size,
                   const Reducer& reducer) {
  if (size == 0) {
    co_await meet(group);
    co_return;
  }
  const Hypercube cube(group.parts());
  const uint32_t me = group.my_part();
  const bool paired = me < 2 * cube.extra;
  const std::span all(to, size);
  const bool halving = size > kMostDoubled;
  const bool second_reads = !halving || reader == Group::kEveryone || reader == (me | 1);
  if (paired && me % 2 == 1) {
    co_await swap(group, 0, leader(group, me - 1), {from, size}, kNobody, {});
    if (second_reads) co_await swap(group, kSecondStage, kNobody, {}, leader(group, me - 1), all);
  } else {
    if (paired) {
      std::byte* theirs = group.scratch(size);
      co_await swap(group, 0, kNobody, {}, leader(group, me + 1), {theirs, size});
      reducer.combine(from, theirs, to, size);
    }
    co_await reduce_in_cube(group, cube, reader, 1, all, paired ? to : from, halving, reducer);
    if (paired && second_reads)
      co_await swap(group, kSecondStage, leader(group, me + 1), all, kNobody, {});
  }
  group.unanswered = 0;
}

Task gather_across(Group& group, std::byte* blocks, size_t size) {
  const uint32_t parts = group.parts();
  const uint32_t me = group.my_part();
  // The bytes of `count` parts, from this one on.
  const auto bytes = [&](uint32_t count) {
    const uint32_t end = me + count;
    return (end / parts * size_t{group.size()} + group.partition().start_of(end % parts) -
            group.partition().start_of(me)) *
           size;
  };
  for (uint32_t held = 1; held < parts; held *= 2) {
    const uint32_t count = std::min(held, parts - held);
    co_await swap(group, held, leader(group, me + parts - held), {blocks, bytes(count)},
                  leader(group, me + held),
                  {blocks + bytes(held), bytes(held + count) - bytes(held)});
  }
  group.unanswered = 0;
}

Task all_to_all_across(Group& group, std::byte* to, const std::byte* from, size_t size) {
  const auto unless_neighbour = [&](uint32_t rank) { return group.is_here(rank) ? kNobody : rank; };
  for (uint32_t distance = 1; distance < group.size(); ++distance) {
    const uint32_t next = (group.me() + distance) % group.size();
    const uint32_t previous = (group.me() + group.size() - distance) % group.size();
    co_await swap(group, distance, unless_neighbour(next), {from + next * size, size},
                  unless_neighbour(previous), {to + previous * size, size});
  }
}

}  // namespace nabe::coll
