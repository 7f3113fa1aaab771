// Text for diagnostics about constants and non-contiguous transfers.
#ifndef NABE_GEX_FORMAT_H_
#define NABE_GEX_FORMAT_H_

#include "gex_handlers.h"

NABE_BEGIN_API

// Each returns the room that the text needs, and writes it unless `_text` is null.
size_t gasnett_format_dt(char* _text, gex_DT_t _types);
size_t gasnett_format_op(char* _text, gex_OP_t _ops);
size_t gasnett_format_ti(char* _text, gex_TI_t _fields);

// Each needs the room that its _bufsz gives.
#define gasnett_format_memveclist_bufsz(count) (64 * ((size_t)(count) + 1))
#define gasnett_format_addrlist_bufsz(count) (64 * ((size_t)(count) + 1))
#define gasnett_format_putsgets_bufsz(levels) (128 * ((size_t)(levels) + 1))
void gasnett_format_memveclist(char* _text, size_t _count, const gex_Memvec_t* _list);
void gasnett_format_addrlist(char* _text, size_t _count, void* const* _list, size_t _bytes);
// Returns the bytes that the transfer moves.
size_t gasnett_format_putsgets(char* _text, void* _unused, gex_TM_t _tm, gex_Rank_t _rank,
                               void* _to, const ptrdiff_t* _to_strides, void* _from,
                               const ptrdiff_t* _from_strides, size_t _element,
                               const size_t* _counts, size_t _levels);

NABE_END_API
#endif
