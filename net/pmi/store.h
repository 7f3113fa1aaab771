// What every form of PMI offers: a rank, a size, and a store of short texts that all ranks share.
// A value that was put before a fence can be read by any rank after it. Failures throw.
#pragma once

#include <cstdint>
#include <string>

namespace nabe::net::pmi {

class Store {
 public:
  virtual ~Store() = default;

  uint32_t rank() const { return rank_; }
  uint32_t size() const { return size_; }
  // The most characters that put() takes.
  size_t value_limit() const { return value_limit_; }

  // A key is put once. Neither text holds a blank, '=' or ';'.
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Returns once every rank has called it.
  virtual void fence() = 0;
  virtual std::string get(uint32_t owner, const std::string& key) = 0;
  virtual void finalize() = 0;
  virtual void abort(int status) = 0;

 protected:
  uint32_t rank_ = 0;
  uint32_t size_ = 0;
  // Slurm allows values of 1,024 characters, but reads no more than that of a whole request.
  size_t value_limit_ = 800;
};

}  // namespace nabe::net::pmi
