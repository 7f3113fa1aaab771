#include "net/pmi/records.h"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <iterator>
#include <stdexcept>

namespace nabe::net::pmi {
namespace {

namespace iterators = boost::archive::iterators;
using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;

// Each piece starts with one of these.
constexpr char kMoreFollow = 'm';
constexpr char kLast = 'l';

}  // namespace

std::string Records::key(uint32_t rank, size_t piece) const {
  return "nabe-" + std::to_string(exchanges_) + "-" + std::to_string(rank) + "-" +
         std::to_string(piece);
}

void Records::publish(std::string_view mine) {
  ++exchanges_;
  const size_t bytes_a_piece = (store_.value_limit() - 1) / 4 * 3;
  for (size_t piece = 0; !mine.empty(); ++piece) {
    const std::string_view bytes = mine.substr(0, bytes_a_piece);
    mine.remove_prefix(bytes.size());
    store_.put(key(store_.rank(), piece),
               (mine.empty() ? kLast : kMoreFollow) +
                   std::string(Encoder(bytes.begin()), Encoder(bytes.end())));
  }
  store_.fence();
}

const std::string& Records::fetch(uint32_t rank) {
  fetched_.clear();
  for (size_t piece = 0;; ++piece) {
    const std::string text = store_.get(rank, key(rank, piece));
    if (!text.starts_with(kLast) && !text.starts_with(kMoreFollow)) {
      throw std::runtime_error("the launcher has changed rank " + std::to_string(rank) +
                               "'s record");
    }
    std::copy_n(Decoder(text.data() + 1), (text.size() - 1) * 3 / 4, std::back_inserter(fetched_));
    if (text[0] == kLast) return fetched_;
  }
}

}  // namespace nabe::net::pmi
