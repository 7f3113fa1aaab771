#include "pshm/region.h"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bitset>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <mutex>
#include <string>
#include <system_error>

#include "pshm/free_space.h"
#include "pshm/message.h"
#include "pshm/robust_mutex.h"

namespace nabe::pshm {
namespace {

namespace bip = boost::interprocess;

// Shells and programs hand out descriptors below this by number.
constexpr int kFirstPrivateDescriptor = 40;

[[noreturn]] void throw_errno(const std::string& call, int error = errno) {
  throw std::system_error(error, std::generic_category(), call);
}

void resize(const Descriptor& file, uint64_t size) {
  // The kernel would answer with SIGXFSZ.
  if (rlimit limit = {}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    throw_errno("growing shared memory to " + std::to_string(size) + " bytes (see ulimit -f)",
                EFBIG);
  if (TEMP_FAILURE_RETRY(ftruncate(file.get(), static_cast<off_t>(size))) != 0)
    throw_errno("growing shared memory");
}

struct Mappable {
  int number;
  bip::mapping_handle_t get_mapping_handle() const { return {number, false}; }
};

}  // namespace

size_t page_size() { return bip::mapped_region::get_page_size(); }

uint64_t inode_of(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::keep(int result, const char* call) {
  if (result < 0) throw_errno(std::string(call) + (errno == EMFILE ? " (see ulimit -n)" : ""));
  Descriptor original(result);
  if (Descriptor moved(fcntl(result, F_DUPFD_CLOEXEC, kFirstPrivateDescriptor)); moved)
    return moved;
  fcntl(result, F_SETFD, FD_CLOEXEC);
  return original;
}

Mapping::Mapping() = default;
Mapping::Mapping(Mapping&&) noexcept = default;
Mapping& Mapping::operator=(Mapping&&) noexcept = default;
Mapping::~Mapping() = default;

Mapping::Mapping(const Descriptor& file, uint64_t offset, size_t size, uintptr_t address,
                 Sharing sharing) {
  const bip::mode_t mode = sharing == kCopy ? bip::copy_on_write : bip::read_write;
  while (!region_) {
    try {
      region_ = std::make_unique<bip::mapped_region>(Mappable{file.get()}, mode,
                                                     static_cast<bip::offset_t>(offset), size,
                                                     reinterpret_cast<void*>(address));
    } catch (const bip::interprocess_exception& error) {
      if (std::exchange(address, 0) != 0) continue;
      throw_errno("mapping " + std::to_string(size) + " bytes of shared memory (see ulimit -v)",
                  error.get_native_error());
    }
  }
  data_ = static_cast<std::byte*>(region_->get_address());
  // A core dump would otherwise back every untouched page.
  madvise(data_, size, MADV_DONTDUMP);
}

bool discard(void* pages, size_t size) {
  munlock(pages, size);  // the program may have locked its segment
  return madvise(pages, size, MADV_REMOVE) == 0;
}

std::span<std::byte> whole_pages(std::span<std::byte> bytes) {
  const size_t before = -reinterpret_cast<uintptr_t>(bytes.data()) % page_size();
  if (before >= bytes.size()) return {};
  return bytes.subspan(before, (bytes.size() - before) / page_size() * page_size());
}

void prefer_node(std::span<std::byte> pages, unsigned node) {
  std::bitset<1024> nodes;
  nodes[node % nodes.size()] = true;
  syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, &nodes, nodes.size() + 1, 0);
}

Descriptor create_file(const char* label, uint64_t size) {
  Descriptor file = Descriptor::keep(memfd_create(label, MFD_CLOEXEC), "memfd_create");
  resize(file, size);
  return file;
}

struct Region::Directory {
  void lock() {
    if (pthread_mutex_lock(&mutex) != EOWNERDEAD) return;
    space.forget_gaps();
    pthread_mutex_consistent(&mutex);
  }
  void unlock() { pthread_mutex_unlock(&mutex); }

  // Where the extents begin.
  static uint64_t end() { return round_up(sizeof(Directory), page_size()); }

  pthread_mutex_t mutex;
  uint64_t file_size;
  FreeSpace space;
  std::array<std::atomic<uint64_t>, kNames> offsets;
};

Descriptor Region::create() {
  Descriptor file = create_file("nabe-neighborhood", sizeof(Directory));
  initialize_robust(Mapping(file, 0, sizeof(Directory)).as<Directory>()->mutex);
  return file;
}

Region::Region(Descriptor file)
    : file_(std::move(file)),
      inode_(inode_of(file_.get())),
      directory_(file_, 0, sizeof(Directory)) {}

const Descriptor& Region::file() const {
  if (inode_of(file_.get()) != inode_) {
    throw_errno("the program closed descriptor " + std::to_string(file_.get()) +
                    ", which held the neighborhood's memory",
                EBADF);
  }
  return file_;
}

Region::Directory& Region::directory() const { return *directory_.as<Directory>(); }

uint64_t Region::take(size_t size) {
  Directory& all = directory();
  const uint64_t extent = round_up(size, page_size());
  const uint64_t offset = Directory::end() + all.space.take(extent);
  if (offset + extent <= all.file_size) return offset;
  try {
    resize(file(), offset + extent);
  } catch (const std::system_error&) {
    all.space.give_back(offset - Directory::end(), extent);
    throw;
  }
  all.file_size = offset + extent;
  return offset;
}

uint64_t Region::allocate(size_t size) {
  const std::lock_guard lock(directory());
  return take(size);
}

void Region::release(uint64_t offset, size_t size) {
  const std::lock_guard lock(directory());
  directory().space.give_back(offset - Directory::end(), round_up(size, page_size()));
}

uint64_t Region::size() const {
  const std::lock_guard lock(directory());
  return directory().file_size;
}

uint64_t Region::named(uint32_t name, size_t size) {
  std::atomic<uint64_t>& entry = directory().offsets.at(name);
  if (entry == 0) {
    const std::lock_guard lock(directory());
    if (entry == 0) entry = take(size);
  }
  return entry;
}

Mapping Region::map(uint64_t offset, size_t size, uintptr_t address) const {
  return {file(), offset, size, address};
}

}  // namespace nabe::pshm
