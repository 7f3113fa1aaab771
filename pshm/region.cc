#include "pshm/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <string>
#include <system_error>

#include "pshm/message.h"

namespace nabe::pshm {
namespace {

namespace bip = boost::interprocess;

// Shells and programs hand out descriptors below this by number.
constexpr int kFirstPrivateDescriptor = 40;

[[noreturn]] void throw_errno(const std::string& call, int error = errno) {
  throw std::system_error(error, std::generic_category(), call);
}

uint64_t inode_of(const Descriptor& file) {
  struct stat status = {};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

// The kernel would answer with SIGXFSZ.
void check_file_limit(uint64_t size) {
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return;
  throw_errno("growing shared memory to " + std::to_string(size) + " bytes (see ulimit -f)", EFBIG);
}

struct Mappable {
  int number;
  bip::mapping_handle_t get_mapping_handle() const { return {number, false}; }
};

}  // namespace

size_t page_size() { return bip::mapped_region::get_page_size(); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::keep(int result, const char* call) {
  if (result < 0) throw_errno(call);
  const Descriptor original(result);
  const int moved = fcntl(result, F_DUPFD_CLOEXEC, kFirstPrivateDescriptor);
  if (moved < 0) throw_errno(std::string(call) + " (see ulimit -n)");
  return Descriptor(moved);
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

Descriptor create_file(const char* label, uint64_t size) {
  check_file_limit(size);
  Descriptor file = Descriptor::keep(memfd_create(label, MFD_CLOEXEC), "memfd_create");
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) throw_errno("ftruncate");
  return file;
}

struct Region::Directory {
  std::atomic<uint64_t> allocated;
  std::array<std::atomic<uint64_t>, kNames> offsets;
};

Descriptor Region::create() { return create_file("nabe-neighborhood", sizeof(Directory)); }

Region::Region(Descriptor file)
    : file_(std::move(file)), inode_(inode_of(file_)), directory_(file_, 0, sizeof(Directory)) {}

const Descriptor& Region::file() const {
  if (inode_of(file_) != inode_) {
    throw_errno("the program closed descriptor " + std::to_string(file_.get()) +
                    ", which held the neighborhood's memory",
                EBADF);
  }
  return file_;
}

uint64_t Region::allocate(size_t size) {
  // The spare page at the end is the one that fallocate backs. Unlike ftruncate it never shrinks
  // the file, so neighbours may grow it at the same time.
  const uint64_t extent = round_up(size, page_size()) + page_size();
  const uint64_t offset = round_up(sizeof(Directory), page_size()) +
                          directory_.as<Directory>()->allocated.fetch_add(extent);
  check_file_limit(offset + extent);
  while (fallocate(file().get(), 0, static_cast<off_t>(offset + extent - 1), 1) != 0) {
    if (errno != EINTR) throw_errno("growing shared memory");
  }
  return offset;
}

uint64_t Region::named(uint32_t name, size_t size) {
  std::atomic<uint64_t>& entry = directory_.as<Directory>()->offsets.at(name);
  uint64_t offset = entry.load();
  if (offset == 0) {
    const uint64_t mine = allocate(size);
    if (entry.compare_exchange_strong(offset, mine)) offset = mine;
  }
  return offset;
}

Mapping Region::map(uint64_t offset, size_t size, uintptr_t address) const {
  return {file(), offset, size, address};
}

void Region::discard(uint64_t offset, size_t size) const {
  fallocate(file().get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(round_up(size, page_size()) + page_size()));
}

}  // namespace nabe::pshm
