#include "net/pmi/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "net/pmi/text.h"

namespace nabe::net::pmi {
namespace {

// Longer than any name or value that a library gives here.
using Buffer = std::array<char, 4096>;

// A library that stays loaded. Its functions return 0 for success.
class Library {
 public:
  Library(void* handle, std::string path) : handle_(handle), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  void* find(const char* name) const { return dlsym(handle_, name); }

  template <class... Arguments>
  int result_of(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(find(name));
    if (!function) throw std::runtime_error(path_ + " has no " + name);
    return function(arguments...);
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int error = result_of(name, arguments...)) {
      throw std::runtime_error(name + (" of " + path_) + " failed with " + std::to_string(error));
    }
  }

  int ask(const char* name) const {
    int answer = 0;
    call(name, &answer);
    return answer;
  }

 private:
  void* handle_;
  std::string path_;
};

// An MPI may use the same library: it may have started it, and may end it first.
class Version1 : public Store {
 public:
  explicit Version1(Library library) : library_(std::move(library)) {
    if (!library_.ask("PMI_Initialized")) library_.ask("PMI_Init");
    rank_ = library_.ask("PMI_Get_rank");
    size_ = library_.ask("PMI_Get_size");
    value_limit_ = std::clamp(library_.ask("PMI_KVS_Get_value_length_max"), 16, 1024) - 1;
    library_.call("PMI_KVS_Get_my_name", space_.data(), static_cast<int>(space_.size()));
  }

  void put(const std::string& key, const std::string& value) override {
    library_.call("PMI_KVS_Put", space_.data(), key.c_str(), value.c_str());
    has_put_ = true;
  }
  void fence() override {
    if (std::exchange(has_put_, false)) library_.call("PMI_KVS_Commit", space_.data());
    library_.call("PMI_Barrier");
  }
  std::string get(uint32_t /*owner*/, const std::string& key) override {
    Buffer value = {};
    library_.call("PMI_KVS_Get", space_.data(), key.c_str(), value.data(),
                  static_cast<int>(value.size() - 1));
    return value.data();
  }
  void finalize() override {
    if (library_.ask("PMI_Initialized")) library_.call("PMI_Finalize");
  }
  void abort(int status) override { library_.call("PMI_Abort", status, "a rank ended the job"); }

 private:
  Library library_;
  Buffer space_ = {};
  bool has_put_ = false;
};

class Version2 : public Store {
 public:
  explicit Version2(Library library) : library_(std::move(library)) {
    int spawned = 0, size = 0, rank = 0, application = 0;
    library_.call("PMI2_Init", &spawned, &size, &rank, &application);
    rank_ = rank;
    size_ = size;
    library_.call("PMI2_Job_GetId", job_.data(), static_cast<int>(job_.size()));
  }

  void put(const std::string& key, const std::string& value) override {
    library_.call("PMI2_KVS_Put", key.c_str(), value.c_str());
  }
  void fence() override {
    library_.call("PMI2_KVS_Fence");
    // A fence of PMI-2 need not wait for the others. Cray's library has both versions' calls.
    if (library_.find("PMI_Barrier")) library_.call("PMI_Barrier");
  }
  std::string get(uint32_t owner, const std::string& key) override {
    Buffer value = {};
    int size = 0;
    library_.call("PMI2_KVS_Get", job_.data(), static_cast<int>(owner), key.c_str(), value.data(),
                  static_cast<int>(value.size() - 1), &size);
    return value.data();
  }
  void finalize() override {
    if (library_.result_of("PMI2_Initialized")) library_.call("PMI2_Finalize");
  }
  void abort(int /*status*/) override { library_.call("PMI2_Abort", 1, "a rank ended the job"); }

 private:
  Library library_;
  Buffer job_ = {};
};

// Several projects install a libpmi.so.0, so each candidate is examined before it is started.
template <class Test>
std::optional<Library> first_library(const std::vector<std::string>& paths, Test is_right) {
  for (const std::string& path : paths) {
    void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!handle) continue;
    if (Library library(handle, path); is_right(library)) return library;
    dlclose(handle);
  }
  return std::nullopt;
}

// The prefix of the first srun in PATH.
std::string slurm_prefix() {
  const std::string search = variable("PATH");
  for (const auto folder : std::views::split(search, ':')) {
    std::error_code absent;
    const std::filesystem::path srun =
        std::filesystem::canonical(std::string(folder.begin(), folder.end()) + "/srun", absent);
    if (!absent) return srun.parent_path().parent_path();
  }
  return "/usr";
}

// A library that cannot see the launcher makes up a job of one.
Store* checked(std::unique_ptr<Store> store, const Library& library, const char* rank_variable,
               std::initializer_list<const char*> size_variables) {
  const auto disagree = [&](const char* name) {
    return std::runtime_error(library.path() + " makes this rank " + std::to_string(store->rank()) +
                              " of " + std::to_string(store->size()) + ", but " + name + " is " +
                              variable(name) + "; put the launcher's own in LD_LIBRARY_PATH");
  };
  if (to_number(variable(rank_variable)).value_or(store->rank()) != store->rank()) {
    throw disagree(rank_variable);
  }
  for (const char* name : size_variables) {
    if (to_number(variable(name)).value_or(0) > store->size()) throw disagree(name);
  }
  return store.release();
}

}  // namespace

Store* join_by_slurms_library() {
  constexpr const char* kSlurmsOwn = "slurm_pmi_finalize";
  if (variable("SLURM_SRUN_COMM_PORT").empty()) {
    throw std::runtime_error("srun cannot be reached (SLURM_SRUN_COMM_PORT is not set)");
  }
  const std::string prefix = slurm_prefix();
  const std::optional<Library> library =
      first_library({"libpmi.so.0", prefix + "/lib64/libpmi.so.0", prefix + "/lib/libpmi.so.0",
                     prefix + "/lib64/slurmpmi/libpmi.so.0"},
                    [](const Library& candidate) { return candidate.find(kSlurmsOwn) != nullptr; });
  if (!library) {
    throw std::runtime_error(
        "Slurm's libpmi.so.0 is not installed here (package libpmi0 or slurm-libpmi)");
  }
  // Slurm's plugins look for its core in the global scope. PMI's own names stay out of it.
  if (Dl_info core; dladdr(library->find(kSlurmsOwn), &core)) {
    dlopen(core.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  return checked(std::make_unique<Version1>(*library), *library, "SLURM_PROCID",
                 {"SLURM_STEP_NUM_TASKS"});
}

Store* join_by_crays_library() {
  std::vector<std::string> paths;
  for (const std::string folder : {"", "/opt/cray/pe/lib64/", "/opt/cray/pe/pmi/default/lib/",
                                   "/opt/cray/pmi/default/lib64/"}) {
    paths.insert(paths.end(), {folder + "libpmi2.so.0", folder + "libpmi.so.0"});
  }
  // Only Slurm's libpmi2 has PMIX_Ring.
  const std::optional<Library> library = first_library(paths, [](const Library& candidate) {
    return !candidate.find("PMIX_Ring") && !candidate.find("slurm_pmi_finalize");
  });
  if (!library) {
    throw std::runtime_error(
        "Cray's libpmi2.so.0 and libpmi.so.0 are neither on the library path nor under /opt/cray");
  }
  std::unique_ptr<Store> store;
  if (library->find("PMI2_Init")) {
    store = std::make_unique<Version2>(*library);
  } else {
    store = std::make_unique<Version1>(*library);
  }
  return checked(std::move(store), *library,
                 variable("PALS_RANKID").empty() ? "ALPS_APP_PE" : "PALS_RANKID",
                 {"PMI_SIZE", "PALS_LOCAL_SIZE"});
}

}  // namespace nabe::net::pmi
