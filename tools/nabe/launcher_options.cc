#include "tools/nabe/launcher_options.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "core/base/quantity.h"
#include "net/loader.h"
#include "tools/nabe/install.h"
#include "tools/nabe/programs.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

// These describe the host, or belong to a launcher, which sets or forwards them itself.
constexpr std::array kLocalVariables = {"HOSTNAME=", "OMPI_",  "PMI_", "PMIX_",
                                        "PRTE_",     "SLURM_", "SSH_"};

// Linux allows an argument 128 KiB.
constexpr size_t kLongestArgument = 100000;

void add(Words& words, const Words& more) { words.append_range(more); }

// Hydra's helpers otherwise call back by the host's name, which a laptop may not resolve.
Words staying_on_loopback(const Request& request) {
  if (request.spread.names() != "localhost") return {};
  return {"-launcher", "fork", "-localhost", "localhost"};
}

bool can_use_pmix() {
  try {
    return net::load_launcher("pmix", {library_folder()}).table != nullptr;
  } catch (const net::LoadError&) {
    return false;
  }
}

// Of the plugins that srun lists, the one that suits both Nabe and the program's MPI.
std::string slurm_plugin(const Request& request) {
  const Words offered =
      split(output_of_command({request.launcher.path, "--mpi=list"}).value_or(""), " ,\t\n");
  Words wanted = {"pmi2"};
  const auto family = request.mpi ? request.mpi->family : LinkedMpi::Family::kOther;
  if (family != LinkedMpi::Family::kMpich && can_use_pmix()) wanted.insert(wanted.begin(), "pmix");
  if (family == LinkedMpi::Family::kCray) wanted.insert(wanted.begin(), "cray_shasta");
  const auto found = std::ranges::find_first_of(wanted, offered);
  return found == wanted.end() ? "" : *found;
}

}  // namespace

std::string Request::file_of(const std::string& lines) const {
  const int file = memfd_create("hosts", 0);
  if (file < 0 || dprintf(file, "%s\n", lines.c_str()) < 0) {
    throw std::system_error(errno, std::generic_category(), "writing the list of hosts");
  }
  std::string path = fmt::format("/proc/self/fd/{}", file);
  if (options.verbose || options.dry_run) {
    fmt::print("# {}: {}\n", path, quoted_words(split(lines, "\n")));
  }
  return path;
}

// Open MPI 4 and 5, and prterun.
Words open_mpi_options(const Request& request) {
  const Spread& spread = request.spread;
  // By slot, a repeated host's ranks would be joined, and version 4 would put this host's first.
  const std::string each_rank = spread.host_of_each_rank(',');
  const bool is_reordered =
      std::ranges::any_of(spread.hosts.begin() + 1, spread.hosts.end(), is_this_host, &Host::name);
  const bool in_sequence =
      spread.repeats_a_host() || (is_reordered && each_rank.size() < kLongestArgument);
  std::string mapping = in_sequence ? "seq" : "slot";
  const uint32_t cores = request.options.cores_per_rank;
  // An allocation may give a host fewer slots than its share.
  mapping += cores > 1 ? fmt::format(":PE={}", cores) : ":OVERSUBSCRIBE";

  Words words = {"-n", request.ranks()};
  add(words,
      {"--bind-to", request.binding("core:overload-allowed", "numa:overload-allowed", "none")});
  add(words, {"--host", in_sequence ? each_rank : spread.counts(','), "--map-by", mapping});
  if (request.options.label) add(words, {"--tag-output"});
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const auto local = [&](const char* start) { return text.starts_with(start); };
    if ((isalpha(text[0]) || text[0] == '_') && std::ranges::none_of(kLocalVariables, local)) {
      add(words, {"-x", std::string(text.substr(0, text.find('=')))});
    }
  }
  return words;
}

// MPICH and MVAPICH.
Words hydra_options(const Request& request) {
  const std::string cores = fmt::format("core:{}", request.options.cores_per_rank);
  Words words = staying_on_loopback(request);
  add(words, {"-hosts", request.spread.counts(',')});
  add(words, {"-bind-to", request.binding(cores, "numa", "none")});
  if (request.options.label) add(words, {"-prepend-rank"});
  add(words, {"-n", request.ranks()});
  return words;
}

// Intel's Hydra ignores counts in -hosts, and binds unless it is told not to.
Words intel_options(const Request& request) {
  Words words = staying_on_loopback(request);
  // Intel's mpirun script makes the same choice.
  if (words.empty() && std::getenv("SLURM_JOB_ID") && !std::getenv("I_MPI_HYDRA_BOOTSTRAP") &&
      !std::getenv("I_MPI_HYDRA_BOOTSTRAP_EXEC")) {
    add(words, {"-launcher", "slurm"});
  }
  add(words, {"-machinefile", request.file_of(request.spread.counts('\n'))});
  const uint32_t cores = request.options.cores_per_rank;
  if (request.options.binding == Binding::kNone) {
    add(words, {"-genv", "I_MPI_PIN", "off"});
  } else {
    const std::string core = cores > 1 ? std::to_string(cores) : "core";
    add(words, {"-genv", "I_MPI_PIN_DOMAIN", request.binding(core, "numa", "")});
  }
  if (request.options.label) add(words, {"-prepend-rank"});
  add(words, {"-n", request.ranks()});
  return words;
}

Words pals_options(const Request& request) {
  Words words = {"-n", request.ranks(), "--envall"};
  if (const std::optional<uint32_t> each = request.spread.ranks_a_host()) {
    add(words, {"--hosts", request.spread.names(), "--ppn", std::to_string(*each)});
  } else {
    add(words, {"--hostfile", request.file_of(request.spread.host_of_each_rank('\n'))});
  }
  const uint32_t cores = request.options.cores_per_rank;
  add(words, {"--cpu-bind", request.binding(cores > 1 ? "depth" : "core", "numa", "none")});
  if (cores > 1) add(words, {"--depth", std::to_string(cores)});
  if (request.options.label) add(words, {"--label"});
  return words;
}

// Slurm's other distributions go by its own order of hosts, and by their sizes.
Words slurm_options(const Request& request) {
  unsetenv("SLURM_NTASKS_PER_NODE");  // the allocation's, at which srun would complain
  Words words;
  if (const std::string plugin = slurm_plugin(request); !plugin.empty()) {
    add(words, {"--mpi=" + plugin});
  }
  add(words, {"--export=ALL", "--input=0", "--ntasks=" + request.ranks(),
              "--cpu-bind=" + request.binding("cores", "ldoms", "none"), "--distribution=arbitrary",
              "--nodelist=" + request.file_of(request.spread.host_of_each_rank('\n'))});
  const uint32_t cores = request.options.cores_per_rank;
  if (cores > 1) add(words, {fmt::format("--cpus-per-task={}", cores)});
  if (request.options.label) add(words, {"--label"});
  return words;
}

// Flux shares the ranks evenly among its hosts, in its own order.
Words flux_options(const Request& request) {
  const Spread& spread = request.spread;
  const auto [fewest, most] = std::ranges::minmax(spread.hosts, {}, &Host::ranks);
  if (most.ranks > fewest.ranks + 1 || spread.repeats_a_host()) {
    throw UsageError("flux run shares ranks evenly; name each host once, and give no counts");
  }
  if (request.options.binding == Binding::kNuma) {
    throw UsageError("flux run cannot bind to NUMA nodes; use --bind core");
  }
  Words words = {"run", "--ntasks=" + request.ranks(),
                 fmt::format("--nodes={}", spread.hosts.size()),
                 fmt::format("--cores-per-task={}", request.options.cores_per_rank),
                 "--setopt=cpu-affinity=" + request.binding("per-task", "", "off")};
  if (spread.names() != "localhost") add(words, {"--requires=host:" + spread.names()});
  if (request.options.label) add(words, {"--label-io"});
  return words;
}

}  // namespace nabe::command
