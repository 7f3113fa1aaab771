#include "core/runtime/introductions.h"

#include <algorithm>

namespace nabe {
namespace {

struct Introduction {
  CommonGround common;
  CpuSet cpus;
  unsigned threads = 0;
  unsigned cpu_quota = 0;
  SegmentBudget budget;
};

CommonGround merge(const CommonGround& a, const CommonGround& b) {
  CommonGround first = a.rank < b.rank ? a : b;
  first.environments_differ =
      a.environments_differ || b.environments_differ || a.environment_hash != b.environment_hash;
  return first;
}

void require_match(const char* setting, uint32_t here, uint32_t on_rank_zero) {
  if (here == on_rank_zero) return;
  throw std::runtime_error(
      format_text("%s is %u here but %u on rank 0; it must match", setting, here, on_rank_zero));
}

uint64_t own_mappable_share(Job& job) {
  return mappable_share(job.layout().neighborhoods.mates().size(), job.region().size());
}

}  // namespace

Introductions introduce(Job& job, unsigned threads, std::optional<MemoryShare> max_segment,
                        std::string_view environment) {
  const Exchange& exchange = job.exchange();
  const Settings& own = job.settings();
  const bool reads_files = exchange.me() == 0;  // for all
  const Introduction mine = {
      {job.rank(), own.queue_depth, own.small_team, own.neighborhood_size, environment.size(),
       std::hash<std::string_view>()(environment)},
      allowed_cpus(),
      threads,
      reads_files ? cpu_quota() : 0,
      {reads_files ? memory_limit().bytes : 0,
       static_cast<uint32_t>(job.layout().hosts.mates().size()),
       own.max_segment ? own.max_segment : max_segment, own_mappable_share(job)}};
  const auto introduction_of = exchange(mine);
  const Introduction first = introduction_of(0);

  Introductions known = {mine.common, 0, 0, job.take_local_cpus(), mine.budget};
  known.budget.host_memory = first.budget.host_memory;
  CpuSet cpus;
  for (uint32_t member = 0; member < exchange.members(); ++member) {
    Introduction theirs = introduction_of(member);
    known.common = merge(known.common, theirs.common);
    known.threads += theirs.threads;
    cpus |= theirs.cpus;
    if (!job.launcher() && job.networked()) known.local_cpus.sets.push_back(theirs.cpus);
    theirs.budget.host_memory = first.budget.host_memory;
    known.smallest_offer = std::min(known.smallest_offer, theirs.budget.offer());
    known.budget.mappable = std::min(known.budget.mappable, theirs.budget.mappable);
  }
  if (!job.launcher()) known.local_cpus.mine = exchange.me();
  if (exchange.members() != job.size()) known.common = job.agree(known.common, merge);
  require_match("NABE_QUEUE_DEPTH", own.queue_depth, known.common.queue_depth);
  require_match("NABE_SMALL_TEAM", own.small_team, known.common.small_team);
  if (job.launcher())
    require_match("GASNET_SUPERNODE_MAXSIZE", own.neighborhood_size,
                  known.common.neighborhood_size);

  // The local ranks outside the host state are taken to have as many threads as those in it.
  if (job.launcher())
    known.threads = known.threads * known.local_cpus.sets.size() / exchange.members();
  for (const CpuSet& each : known.local_cpus.sets) cpus |= each;
  known.cpus = std::min<unsigned>(cpus.count(), first.cpu_quota);
  return known;
}

void revise_budget(Job& job, Introductions& known) {
  const auto share_of = job.exchange()(own_mappable_share(job));
  for (uint32_t member = 0; member < job.exchange().members(); ++member)
    known.budget.mappable = std::min(known.budget.mappable, share_of(member));
  known.smallest_offer = std::min(known.smallest_offer, known.budget.offer());
}

}  // namespace nabe
