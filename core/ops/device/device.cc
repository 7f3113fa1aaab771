#include "core/ops/device/device.h"

#include <cstdlib>
#include <stdexcept>

#include "core/base/quantity.h"
#include "core/base/threads.h"
#include "net/loader.h"

namespace nabe::device {
namespace {

// Returns false if the answer is "not yet".
template <class Function, class... Args>
bool call(Function function, Args... args) {
  nabe_plugin_error error;
  const nabe_plugin_status status = function(args..., &error);
  if (status == NABE_PLUGIN_FAILED) throw std::runtime_error(error.text);
  return status == NABE_PLUGIN_OK;
}

const nabe_device_info& info_of(const Driver& driver, int number) {
  const size_t count = driver.devices().size();
  if (static_cast<size_t>(number) < count) return driver.devices()[number];
  std::string text = format_text("there is no device %d; this process sees ", number);
  text += count == 0   ? "none"
          : count == 1 ? "only device 0"
                       : format_text("devices 0 to %zu", count - 1);
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"))
    text += format_text(", and CUDA_VISIBLE_DEVICES is \"%s\"", visible);
  throw std::runtime_error(text);
}

}  // namespace

Driver Driver::load(const std::vector<std::string>& folders) {
  return Driver(*net::load_device("cuda", folders).table);
}

// Starting a driver, and opening a device, start threads of the driver's own.
Driver::Driver(const nabe_device_plugin& table) : table_(&table) {
  int count = 0;
  with_signals_blocked([&] { call(table.count, &count); });
  for (int number = 0; number < count; ++number)
    call(table.describe, number, &devices_.emplace_back());
}

Device::Device(const Driver& driver, int number)
    : table_(driver.table()), number_(number), info_(info_of(driver, number)) {
  with_signals_blocked([&] { call(table_.open, number, &handle_); });
}

Held<nabe_device> Device::make_current() const {
  call(table_.enter, handle_);
  return {handle_, table_.leave};
}

Held<void> Device::allocate(size_t size) const {
  void* address = nullptr;
  call(table_.allocate, handle_, size, &address);
  return hold(address, table_.release);
}

void Device::adopt(void* address, size_t size) const { call(table_.adopt, handle_, address, size); }

nabe_device_handle Device::share(void* address) const {
  nabe_device_handle handle = {};
  call(table_.share, handle_, address, &handle);
  return handle;
}

Held<void> Device::map(const nabe_device_handle& handle) const {
  void* address = nullptr;
  call(table_.map, handle_, &handle, &address);
  return {address, [this, handle](void* mapped) { table_.unmap(handle_, &handle, mapped); }};
}

Held<void> Device::pin(std::span<std::byte> host_memory) const {
  void* address = host_memory.data();
  nabe_plugin_error ignored;
  if (table_.pin(handle_, address, host_memory.size(), &ignored) != NABE_PLUGIN_OK) return nullptr;
  return hold(address, table_.unpin);
}

Stream Device::create_stream() const {
  nabe_device_stream* stream = nullptr;
  call(table_.create_stream, handle_, &stream);
  return hold(stream, table_.destroy_stream);
}

void Device::start_copy(const Stream& stream, void* to, const void* from, size_t size) const {
  call(table_.copy, handle_, stream.get(), to, from, size);
}

bool Device::is_idle(const Stream& stream) const {
  return call(table_.test_stream, handle_, stream.get());
}

void Device::wait(const Stream& stream) const { call(table_.wait_stream, handle_, stream.get()); }

Marker Device::create_marker() const {
  nabe_device_event* event = nullptr;
  call(table_.create_event, handle_, &event);
  return hold(event, table_.destroy_event);
}

void Device::place(const Marker& marker, const Stream& stream) const {
  call(table_.record_event, handle_, marker.get(), stream.get());
}

bool Device::has_passed(const Marker& marker) const {
  return call(table_.test_event, handle_, marker.get());
}

}  // namespace nabe::device
