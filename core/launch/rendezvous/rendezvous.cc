#include "core/launch/rendezvous/rendezvous.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/launch/rendezvous/leaders.h"
#include "core/launch/rendezvous/local_ranks.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {
namespace {

using pshm::Descriptor;

// What rank 0 tells all.
struct JobRecord {
  FixedText<32> version;  // first, so that every release can compare it
  Secret secret;
  uint64_t socket;
  uint64_t neighborhood_size;
};

// Gives `settings` those of rank 0's that this rank lacks.
JobRecord learn_of_job(Fences& fences, Settings& settings) {
  const Rank me = fences.rank();
  JobRecord job = {FixedText<32>(kVersion), random_secret(), random_secret()[0],
                   settings.neighborhood_size};
  fences.publish(me == 0 ? pack_record(job, pack_settings()) : "");
  const std::string record = fences.fetch(0);
  unpack_record(record, job.version);
  if (job.version.str() != kVersion) {
    throw std::runtime_error(format_text("rank %u runs Nabe %s, but rank 0 runs Nabe %s", me,
                                         kVersion, job.version.str().c_str()));
  }
  std::string packed;
  unpack_record(record, job, packed);
  settings = inherit_settings(packed);
  return job;
}

// One file holds the hosts' table, the neighborhoods', and then a row for each leader.
class LayoutFile {
 public:
  static Descriptor write(const JobRecords& records) {
    const Rank ranks = records.leader_of.size();
    Descriptor file = pshm::create_file(
        "nabe-layout", rows_at(ranks) + records.neighborhoods.size() * sizeof(LeaderRow));
    const LayoutFile tables(file, ranks);
    Partition::tabulate(records.host_of, tables.table(0));
    Partition::tabulate(records.leader_of, tables.table(1));
    LeaderRow* row = tables.rows();
    for (const NeighborhoodRecord& record : records.neighborhoods) {
      const Contact& leader = record.leader;
      if (leader.addresses.empty()) break;  // the job's only one
      *row++ = {leader.rank, leader.addresses[0], leader.greeting, FixedText<72>(leader.host)};
    }
    return file;
  }

  static Placement read(const Descriptor& file, Rank me, HostState host_state, Descriptor region) {
    LayoutFile tables(file, host_state.facts().job_size);
    Placement placement = {
        {{tables.table(0), me}, {tables.table(1), me}}, std::move(host_state), std::move(region)};
    const uint32_t neighborhoods = placement.layout.neighborhoods.parts();
    if (neighborhoods > 1) placement.leaders = {tables.rows(), neighborhoods};
    placement.layout.tables = std::move(tables.memory_);
    return placement;
  }

 private:
  LayoutFile(const Descriptor& file, Rank ranks)
      : ranks_(ranks), memory_(file, 0, lseek(file.get(), 0, SEEK_END)) {}
  static size_t rows_at(Rank ranks) { return 2 * Partition::table_size(ranks) * sizeof(uint32_t); }
  std::span<uint32_t> table(size_t index) const {
    const size_t size = Partition::table_size(ranks_);
    return {memory_.as<uint32_t>() + index * size, size};
  }
  LeaderRow* rows() const { return memory_.as<LeaderRow>(rows_at(ranks_)); }

  Rank ranks_;
  pshm::Mapping memory_;
};

HostState new_host_state(std::span<const Rank> members, Rank ranks, const Secret& secret) {
  HostState::Facts facts = {};
  facts.members = facts.neighborhood_size = members.size();
  facts.job_size = ranks;
  facts.secret = secret;
  facts.program = FixedText<256>(program_invocation_name);
  HostState host_state(facts);
  for (size_t i = 0; i < members.size(); ++i) host_state.records()[i].rank = members[i];
  return host_state;
}

// A member that is late is waited for as long as its own socket is there.
void admit(std::span<const LocalRank> members, const Descriptor& listener,
           const HostState& host_state, const std::vector<int>& files) {
  std::map<Rank, uint64_t> awaited;
  for (const LocalRank& member : members.subspan(1)) awaited[member.rank] = member.socket;
  const MemoryServer thread = {
      host_state.facts().secret, host_state.facts().job_size,
      [&](Rank rank) { return awaited.contains(rank) ? files : std::vector<int>(); }};
  while (!awaited.empty()) {
    const auto [next, socket] = *awaited.begin();
    if (await_input(listener, 1000)) {
      awaited.erase(thread.answer(listener).value_or(kNoRank));
    } else if (!connect_locally(memory_socket(socket)) && errno == ECONNREFUSED) {
      throw_after_cause(format_text("rank %u ended before it had joined the job", next));
    }
  }
}

// The local ranks, and those of them that are this rank's neighborhood.
struct Company {
  std::span<const LocalRank> local;
  std::span<const LocalRank> members;
};

Placement lead(Fences& fences, const Company& company, const Descriptor& listener,
               const Secret& secret, const Settings& settings) {
  const Rank ranks = fences.size();
  std::vector<Rank> members(company.members.size());
  std::ranges::transform(company.members, members.begin(), &LocalRank::rank);
  NeighborhoodRecord mine = {
      std::hash<std::string>()(host_name() + " " + read_file("/proc/sys/kernel/random/boot_id")),
      company.local[0].rank,
      NeighborhoodRecord::runs_of(members),
      {}};

  // The others would wait for ever in the fence, so a failure to listen is thrown only after it.
  std::unique_ptr<LeaderServer> server;
  std::exception_ptr failure;
  try {
    if (members.size() != ranks) {
      server = std::make_unique<LeaderServer>(fences.rank(),
                                              company.local.size() == ranks
                                                  ? std::vector{loopback_address()}
                                                  : list_addresses(settings.interfaces),
                                              secret, settings);
      mine.leader = server->contact();
    }
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  fences.publish(mine.pack());
  if (failure) std::rethrow_exception(failure);

  JobRecords records(ranks, std::bind_front(&Fences::fetch, &fences));
  for (const NeighborhoodRecord& record : records.neighborhoods) {
    if (server && record.leader.addresses.empty())
      throw_after_cause(format_text("rank %u cannot listen for the others", record.leader.rank));
  }
  LeaderTree tree;
  if (server) tree = meet_leaders(records.neighborhoods, *server, secret, settings.network_timeout);

  const Descriptor layout = LayoutFile::write(records);
  HostState host_state = new_host_state(members, ranks, secret);
  Descriptor region = pshm::Region::create();
  admit(company.members, listener, host_state,
        {layout.get(), host_state.file().get(), region.get()});
  Placement placement =
      LayoutFile::read(layout, fences.rank(), std::move(host_state), std::move(region));
  placement.server = std::move(server);
  placement.tree = std::move(tree);
  return placement;
}

Placement follow(Fences& fences, const LocalRank& leader, const Secret& secret) {
  fences.publish({});
  std::vector<Descriptor> files = request_memory(leader.socket, {secret, fences.rank()});
  if (files.size() != 3)
    throw_after_cause(format_text("rank %u could not form the neighborhood", leader.rank));
  return LayoutFile::read(files[0], fences.rank(), HostState(std::move(files[1])),
                          std::move(files[2]));
}

}  // namespace

Placement rendezvous(Fences& fences, Settings& settings) {
  const Rank me = fences.rank();
  if (fences.size() > kMaxRanks) {
    throw std::runtime_error(
        format_text("%u ranks are over the limit of %u", fences.size(), kMaxRanks));
  }
  const LocalRank mine = {me, random_secret()[0], allowed_cpus()};
  const Descriptor listener = listen_locally(memory_socket(mine.socket));
  const JobRecord job = learn_of_job(fences, settings);
  const std::vector<LocalRank> local = find_local_ranks(fences, job.socket, job.secret, mine);

  const size_t index = std::ranges::find(local, me, &LocalRank::rank) - local.begin();
  const size_t block = job.neighborhood_size != 0 ? job.neighborhood_size : local.size();
  const size_t first = index - index % block;
  const std::span members(&local[first], std::min(block, local.size() - first));
  Placement placement = index == first
                            ? lead(fences, {local, members}, listener, job.secret, settings)
                            : follow(fences, members[0], job.secret);

  Layout& layout = placement.layout;
  layout.handshake_failed =
      !std::ranges::binary_search(local, layout.hosts.mates()[0], {}, &LocalRank::rank);
  layout.loopback_suffices = local.size() == fences.size() && layout.hosts.parts() == 1;
  for (const LocalRank& each : local) placement.local_cpus.sets.push_back(each.cpus);
  placement.local_cpus.mine = index;
  placement.counts = fences.counts();
  return placement;
}

}  // namespace nabe
