// Binary records of any size, kept in a store of short texts. A record is base64, cut into pieces
// under keys that are never used twice. An empty record puts nothing.
#pragma once

#include <string>
#include <string_view>

#include "net/pmi/store.h"

namespace nabe::net::pmi {

class Records {
 public:
  explicit Records(Store& store) : store_(store) {}

  // Collective: one fence.
  void publish(std::string_view mine);
  // From the latest publish(). It lasts until the next call.
  const std::string& fetch(uint32_t rank);

 private:
  std::string key(uint32_t rank, size_t piece) const;

  Store& store_;
  unsigned exchanges_ = 0;
  std::string fetched_;
};

}  // namespace nabe::net::pmi
