// Ownership of libfabric's objects, and its error codes as exceptions.
// An object is closed when its handle dies, so handles are declared parents first.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "net/host/ip_address.h"

namespace nabe::net::fabric {

struct Close {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
  template <class Object>
  void operator()(Object* object) const {
    fi_close(&object->fid);
  }
};

template <class Object>
using Handle = std::unique_ptr<Object, Close>;

// `format` is an addr_format; one that is not IP's gives no address.
inline IpAddress ip_in_format(uint32_t format, const void* address, size_t size) {
  const bool ip = format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6;
  return ip ? IpAddress(address, size) : IpAddress();
}

// `result` is a call's negative return value.
inline std::string reason(ssize_t result) { return fi_strerror(static_cast<int>(-result)); }

struct CallFailed : std::runtime_error {
  CallFailed(const char* call, ssize_t result)
      : runtime_error(std::string(call) + ": " + reason(result)), code(static_cast<int>(-result)) {}

  int code;  // such as FI_ENOMEM
};

inline void check(ssize_t result, const char* call) {
  if (result < 0) throw CallFailed(call, result);
}

// Of one entry of a list. The copy of null is an empty entry.
inline Handle<fi_info> copy_of(const fi_info* info) {
  Handle<fi_info> copy(fi_dupinfo(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

// `open` is given the place for the new object.
template <class Object, class Open>
Handle<Object> opened(const char* call, Open open) {
  Object* object = nullptr;
  check(open(&object), call);
  return Handle<Object>(object);
}

}  // namespace nabe::net::fabric
