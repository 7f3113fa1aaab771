// Shared memory with no name: a sparse memfd, and mappings of its parts.
// Nothing outlives the last process that holds the descriptor or a mapping.
// Failures throw std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

namespace boost::interprocess {
class mapped_region;
}

namespace nabe::pshm {

size_t page_size();
// Zero if the descriptor is not open.
uint64_t inode_of(int descriptor);

// An owned descriptor, closed on exec.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  // Takes a system call's result, and moves it clear of the low numbers that programs assign, if
  // the limit on descriptors leaves room.
  static Descriptor keep(int result, const char* call);

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

class Mapping {
 public:
  // Writes to a copy stay in this process; the pages that it has not written follow the file.
  enum Sharing { kShared, kCopy };

  Mapping();
  // At `address` if that is free, and otherwise anywhere.
  Mapping(const Descriptor& file, uint64_t offset, size_t size, uintptr_t address = 0,
          Sharing sharing = kShared);
  Mapping(Mapping&&) noexcept;
  Mapping& operator=(Mapping&&) noexcept;
  ~Mapping();

  std::byte* data() const { return data_; }
  template <class T>
  T* as(size_t offset = 0) const {
    return reinterpret_cast<T*>(data_ + offset);
  }

 private:
  std::unique_ptr<boost::interprocess::mapped_region> region_;
  std::byte* data_ = nullptr;
};

// Returns mapped pages of shared memory to the system, so that every holder sees zeros there.
// Gives false where the kernel cannot.
bool discard(void* pages, size_t size);

// The pages that lie wholly inside `bytes`.
std::span<std::byte> whole_pages(std::span<std::byte> bytes);
// Has these pages of shared memory come from a NUMA node, whichever process touches them first.
void prefer_node(std::span<std::byte> pages, unsigned node);

// A new file of `size` zero bytes, none of them backed yet.
Descriptor create_file(const char* label, uint64_t size);

// The one file that a neighborhood shares. Its extents are zero when handed out.
class Region {
 public:
  static constexpr uint32_t kNames = 1 << 15;

  static Descriptor create();
  explicit Region(Descriptor file);

  // A new extent's offset.
  uint64_t allocate(size_t size);
  // Lets an extent be handed out again. It has been discarded, and nobody will touch it.
  void release(uint64_t offset, size_t size);
  // Of the file, which never shrinks.
  uint64_t size() const;
  // The offset of the extent called `name`; whoever asks first allocates it, and all give one size.
  uint64_t named(uint32_t name, size_t size);
  Mapping map_named(uint32_t name, size_t size) { return map(named(name, size), size); }
  Mapping map(uint64_t offset, size_t size, uintptr_t address = 0) const;
  Mapping map_copy(uint64_t offset, size_t size) const {
    return {file(), offset, size, 0, Mapping::kCopy};
  }

 private:
  struct Directory;
  Directory& directory() const;
  const Descriptor& file() const;
  uint64_t take(size_t size);  // with the directory locked

  Descriptor file_;
  uint64_t inode_;
  Mapping directory_;
};

}  // namespace nabe::pshm
