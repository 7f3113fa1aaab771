// The device plugin, as C++ objects that own what they get from it. They hold no policy and need no
// job. A failure throws std::runtime_error, unless a call says otherwise.
#pragma once

#include <nabe/device_plugin.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace nabe::device {

// Something of a device's, which must outlive it.
template <class T>
using Held = std::unique_ptr<T, std::function<void(T*)>>;
using Stream = Held<nabe_device_stream>;
using Marker = Held<nabe_device_event>;  // a place in a stream

class Driver {
 public:
  // Loads the CUDA plugin from the first folder that has it, and starts the driver.
  static Driver load(const std::vector<std::string>& folders);
  explicit Driver(const nabe_device_plugin& table);

  const nabe_device_plugin& table() const { return *table_; }
  // By number.
  const std::vector<nabe_device_info>& devices() const { return devices_; }

 private:
  const nabe_device_plugin* table_;
  std::vector<nabe_device_info> devices_;
};

// Any thread may use it, but only one at a time may use a stream or a marker.
class Device {
 public:
  Device(const Driver& driver, int number);
  Device(const Device&) = delete;
  ~Device() { table_.close(handle_); }

  int number() const { return number_; }
  const nabe_device_info& info() const { return info_; }
  // Makes it the thread's current device, until the result is destroyed.
  Held<nabe_device> make_current() const;

  Held<void> allocate(size_t size) const;
  // Checks that the range is this device's memory, and prepares it for transfers.
  void adopt(void* address, size_t size) const;
  // Tells an allocation from a later one at the same address. Zero if the address is in none.
  uint64_t identify(const void* address) const { return table_.identify(handle_, address); }

  nabe_device_handle share(void* address) const;
  Held<void> map(const nabe_device_handle& handle) const;
  // Null if the driver refuses, which only makes copies slower.
  Held<void> pin(std::span<std::byte> host_memory) const;

  Stream create_stream() const;
  void start_copy(const Stream& stream, void* to, const void* from, size_t size) const;
  bool is_idle(const Stream& stream) const;
  void wait(const Stream& stream) const;

  Marker create_marker() const;
  void place(const Marker& marker, const Stream& stream) const;
  bool has_passed(const Marker& marker) const;

 private:
  template <class T>
  Held<T> hold(T* thing, void (*give_back)(nabe_device*, T*)) const {
    return {thing, std::bind_front(give_back, handle_)};
  }

  const nabe_device_plugin& table_;
  int number_;
  nabe_device_info info_;
  nabe_device* handle_ = nullptr;
};

}  // namespace nabe::device
