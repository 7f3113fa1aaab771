#include <cstring>

#include "core/api/gex/front.h"

using namespace nabe;

namespace {

size_t store(char* out, const std::string& text) {
  if (out) std::memcpy(out, text.c_str(), text.size() + 1);
  return text.size() + 1;
}

template <class Describe>
std::string list(size_t count, Describe&& describe) {
  std::string text = "[";
  for (size_t i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + describe(i);
  return text + "]";
}

}  // namespace

size_t gasnett_format_dt(char* text, gex_DT_t types) { return store(text, type_names(types)); }
size_t gasnett_format_op(char* text, gex_OP_t ops) { return store(text, op_names(ops)); }

size_t gasnett_format_ti(char* text, gex_TI_t fields) {
  static constexpr std::array kWords = {"SRCRANK", "ENTRY", "IS_REQ", "IS_LONG", "EP"};
  return store(text, bit_names(fields, "GEX_TI_", kWords));
}

void gasnett_format_memveclist(char* text, size_t count, const gex_Memvec_t* pieces) {
  store(text, list(count, [&](size_t i) {
          return format_text("%zu bytes at %p", pieces[i].gex_len, pieces[i].gex_addr);
        }));
}

void gasnett_format_addrlist(char* text, size_t count, void* const* addresses, size_t bytes) {
  store(text, format_text("%zu bytes each at ", bytes) +
                  list(count, [&](size_t i) { return format_text("%p", addresses[i]); }));
}

size_t gasnett_format_putsgets(char* text, void* /*unused*/, gex_TM_t /*tm*/, gex_Rank_t rank,
                               void* to, const ptrdiff_t* to_strides, void* from,
                               const ptrdiff_t* from_strides, size_t element, const size_t* counts,
                               size_t levels) {
  store(text, format_text("rank %u, %zu bytes each from %p to %p ", rank, element, from, to) +
                  list(levels, [&](size_t i) {
                    return format_text("%zu times by %td to %td", counts[i], from_strides[i],
                                       to_strides[i]);
                  }));
  for (const size_t count : std::span(counts, levels)) element *= count;
  return element;
}
