// The launcher table, over PMIx. The library counts its initialisations, so this plugin and an MPI
// in the same process each hold one and may start and end in any order.
#include <dlfcn.h>
#include <link.h>
#include <nabe/plugin.h>
#include <pmix.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#include "net/boundary.h"

namespace nabe::net::pmix {
namespace {

void check(pmix_status_t status, const std::string& what) {
  if (status != PMIX_SUCCESS) throw std::runtime_error(what + ": " + PMIx_Error_string(status));
}

struct ReleaseValue {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

// Open MPI 5 skips PMIx_Init if it finds PMIx started, and so never learns its own name, and its
// MPI_Init fails. Leaving PMIx for it to start again is no cure: the server then loses fences now
// and then. So this writes the name where that call would have, if it finds the place still blank.
bool introduce_to_open_mpi(const pmix_proc_t& self) {
  struct ProcessInfo {
    uint64_t own_name;
    pmix_proc_t pmix_name;
  };
  auto* info = static_cast<ProcessInfo*>(dlsym(RTLD_DEFAULT, "opal_process_info"));
  Dl_info object;
  void* symbol = nullptr;
  if (!info || !dladdr1(info, &object, &symbol, RTLD_DL_SYMENT) || !symbol ||
      static_cast<const ElfW(Sym)*>(symbol)->st_size < sizeof *info) {
    return false;
  }
  const pmix_proc_t blank = {{}, PMIX_RANK_INVALID};
  if (std::memcmp(&info->pmix_name, &blank, sizeof blank) != 0) return false;
  info->pmix_name = self;
  return true;
}

class Membership {
 public:
  Membership() {
    // Without these, PMIx_Init would make up a job of one.
    if (!std::getenv("PMIX_NAMESPACE") || !std::getenv("PMIX_RANK")) {
      throw std::runtime_error(
          "no PMIx server started this process (PMIX_NAMESPACE or PMIX_RANK is not set); start it "
          "with mpirun, prterun or srun --mpi=pmix");
    }
    check(PMIx_Init(&self_, nullptr, 0), "cannot reach the launcher's PMIx server");
    const Value size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, "the job's size");
    if (size->type != PMIX_UINT32 || self_.rank >= size->data.uint32) {
      throw std::runtime_error("the launcher's PMIx server gave a job size that excludes rank " +
                               std::to_string(self_.rank));
    }
    size_ = size->data.uint32;
    // MPI_Finalize gives back an initialisation whether or not MPI_Init took one.
    has_lent_ = introduce_to_open_mpi(self_) && PMIx_Init(nullptr, nullptr, 0) == PMIX_SUCCESS;
  }

  ~Membership() {
    fetched_.reset();
    PMIx_Finalize(nullptr, 0);
    if (has_lent_ && PMIx_Initialized()) PMIx_Finalize(nullptr, 0);
  }

  uint32_t rank() const { return self_.rank; }
  uint32_t size() const { return size_; }

  void publish(const void* mine, size_t size) {
    // Clients cache what they have read, so no key is used twice.
    key_ = "nabe.record." + std::to_string(exchanges_++);
    pmix_value_t record{};
    record.type = PMIX_BYTE_OBJECT;
    record.data.bo = {static_cast<char*>(const_cast<void*>(mine)), size};
    if (size > 0) {
      check(PMIx_Put(PMIX_GLOBAL, key_.c_str(), &record), "PMIx_Put");
      check(PMIx_Commit(), "PMIx_Commit");
    }
    fence();
  }

  const pmix_byte_object_t& fetch(uint32_t rank) {
    const std::string what = "rank " + std::to_string(rank) + "'s record";
    fetched_ = get(rank, key_.c_str(), what);
    if (fetched_->type != PMIX_BYTE_OBJECT) throw std::runtime_error(what + " holds no bytes");
    return fetched_->data.bo;
  }

 private:
  pmix_proc_t named(pmix_rank_t rank) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    return process;
  }

  Value get(pmix_rank_t rank, const char* key, const std::string& what) const {
    const pmix_proc_t process = named(rank);
    pmix_value_t* value = nullptr;
    check(PMIx_Get(&process, key, nullptr, 0, &value), "cannot read " + what + " from PMIx");
    return Value(value);
  }

  void fence() const {
    const pmix_proc_t everyone = named(PMIX_RANK_WILDCARD);
    pmix_info_t collect{};
    std::memcpy(collect.key, PMIX_COLLECT_DATA, sizeof PMIX_COLLECT_DATA);
    collect.value.type = PMIX_BOOL;
    collect.value.data.flag = true;
    check(PMIx_Fence(&everyone, 1, &collect, 1), "not every rank reached the PMIx fence");
  }

  pmix_proc_t self_{};
  uint32_t size_ = 0;
  bool has_lent_ = false;
  unsigned exchanges_ = 0;
  std::string key_;
  Value fetched_;
};

// Not destroyed at exit: the launcher must see an exit without leave() as a failure.
Membership* membership = nullptr;

nabe_plugin_status join(uint32_t* rank, uint32_t* size, nabe_plugin_error* error) {
  return status_of(error, [&] {
    if (!membership) membership = new Membership;
    *rank = membership->rank();
    *size = membership->size();
  });
}

Membership& joined() {
  if (!membership) throw std::logic_error("this process has not joined a PMIx job");
  return *membership;
}

nabe_plugin_status publish(const void* mine, size_t size, nabe_plugin_error* error) {
  return status_of(error, [&] { joined().publish(mine, size); });
}

nabe_plugin_status fetch(uint32_t rank, const void** theirs, size_t* size,
                         nabe_plugin_error* error) {
  return status_of(error, [&] {
    const pmix_byte_object_t& record = joined().fetch(rank);
    *theirs = record.bytes;
    *size = record.size;
  });
}

void leave() {
  delete membership;
  membership = nullptr;
}

void abort_job(int status) {
  if (membership) PMIx_Abort(status, "a rank ended the job", nullptr, 0);
}

}  // namespace
}  // namespace nabe::net::pmix

extern "C" NABE_PLUGIN_EXPORT const nabe_launcher_plugin nabe_launcher_table = {
    .version = NABE_PLUGIN_VERSION,
    .join = nabe::net::pmix::join,
    .publish = nabe::net::pmix::publish,
    .fetch = nabe::net::pmix::fetch,
    .leave = nabe::net::pmix::leave,
    .abort = nabe::net::pmix::abort_job,
};
