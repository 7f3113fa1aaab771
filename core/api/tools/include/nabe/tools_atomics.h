// Atomic counters: gasnett_atomic, 32 and 64, and the strong form of each, from one definition.
// Each is exactly as wide as its value. A strong operation is always atomic, also against a signal
// handler or another process; the others drop their locks and fences in a client without threads.
#ifndef NABE_TOOLS_ATOMICS_H_
#define NABE_TOOLS_ATOMICS_H_

#include <stdint.h>

#include "tools_fences.h"
#include "tools_mode.h"

// The fences that an operation's last argument asks for.
#define GASNETT_ATOMIC_NONE 0
#define GASNETT_ATOMIC_RMB_PRE 0x01
#define GASNETT_ATOMIC_WMB_PRE 0x02
#define GASNETT_ATOMIC_RMB_POST 0x04
#define GASNETT_ATOMIC_WMB_POST 0x08
#define GASNETT_ATOMIC_RMB_POST_IF_TRUE 0x10
#define GASNETT_ATOMIC_RMB_POST_IF_FALSE 0x20
#define GASNETT_ATOMIC_MB_PRE (GASNETT_ATOMIC_RMB_PRE | GASNETT_ATOMIC_WMB_PRE)
#define GASNETT_ATOMIC_MB_POST (GASNETT_ATOMIC_RMB_POST | GASNETT_ATOMIC_WMB_POST)
#define GASNETT_ATOMIC_REL GASNETT_ATOMIC_WMB_PRE
#define GASNETT_ATOMIC_ACQ GASNETT_ATOMIC_RMB_POST
#define GASNETT_ATOMIC_ACQ_IF_TRUE GASNETT_ATOMIC_RMB_POST_IF_TRUE
#define GASNETT_ATOMIC_ACQ_IF_FALSE GASNETT_ATOMIC_RMB_POST_IF_FALSE

#define GASNETT_HAVE_ATOMIC_ADD_SUB 1
#define GASNETT_HAVE_ATOMIC_CAS 1
#define GASNETT_HAVE_STRONGATOMIC_ADD_SUB 1
#define GASNETT_HAVE_STRONGATOMIC_CAS 1

typedef uint32_t gasnett_atomic_val_t;
typedef int32_t gasnett_atomic_sval_t;
typedef uint32_t gasnett_strongatomic_val_t;
typedef int32_t gasnett_strongatomic_sval_t;
#define GASNETT_ATOMIC_MAX 0xffffffffU
#define GASNETT_ATOMIC_SIGNED_MAX 0x7fffffff
#define GASNETT_ATOMIC_SIGNED_MIN (-GASNETT_ATOMIC_SIGNED_MAX - 1)
#define gasnett_atomic_signed(value) ((gasnett_atomic_sval_t)(value))
#define gasnett_strongatomic_signed gasnett_atomic_signed

// A client may cast the address of any integer or floating-point number of the same width.
typedef struct __attribute__((__may_alias__)) nabe_atomic32 {
  uint32_t _value;
} gasnett_atomic_t, gasnett_atomic32_t, gasnett_strongatomic_t, gasnett_strongatomic32_t;
typedef struct __attribute__((__may_alias__)) nabe_atomic64 {
  uint64_t _value;
} gasnett_atomic64_t, gasnett_strongatomic64_t;

#define gasnett_atomic32_init(value) {(uint32_t)(value)}
#define gasnett_atomic64_init(value) {(uint64_t)(value)}
#define gasnett_atomic_init gasnett_atomic32_init
#define gasnett_strongatomic_init gasnett_atomic32_init
#define gasnett_strongatomic32_init gasnett_atomic32_init
#define gasnett_strongatomic64_init gasnett_atomic64_init

// Inlined, so that constant flags leave only the fences that they name.
#define NABE_ATOMIC_INLINE __attribute__((__always_inline__, __unused__)) static __inline__

NABE_ATOMIC_INLINE void nabe_atomic_fence(int _shared, int _read, int _write) {
  if (!_shared) return;
  if (_read && _write) {
    gasnett_local_mb();
  } else if (_read || _write) {
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
  }
}
NABE_ATOMIC_INLINE void nabe_atomic_before(int _shared, int _flags) {
  nabe_atomic_fence(_shared, _flags & GASNETT_ATOMIC_RMB_PRE, _flags & GASNETT_ATOMIC_WMB_PRE);
}
NABE_ATOMIC_INLINE void nabe_atomic_after(int _shared, int _flags) {
  nabe_atomic_fence(_shared, _flags & GASNETT_ATOMIC_RMB_POST, _flags & GASNETT_ATOMIC_WMB_POST);
}
NABE_ATOMIC_INLINE int nabe_atomic_outcome(int _shared, int _flags, int _outcome) {
  const int _asked = _outcome ? GASNETT_ATOMIC_ACQ_IF_TRUE : GASNETT_ATOMIC_ACQ_IF_FALSE;
  nabe_atomic_fence(_shared, _flags & _asked, 0);
  return _outcome;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `value_t` is a type.
#define NABE_ATOMIC_FAMILY(name, value_t, shared)                                                 \
  NABE_ATOMIC_INLINE value_t name##_read(const volatile name##_t* _at, int _flags) {              \
    value_t _seen;                                                                                \
    nabe_atomic_before(shared, _flags);                                                           \
    _seen = __atomic_load_n(&_at->_value, __ATOMIC_RELAXED);                                      \
    nabe_atomic_after(shared, _flags);                                                            \
    return _seen;                                                                                 \
  }                                                                                               \
  NABE_ATOMIC_INLINE void name##_set(volatile name##_t* _at, value_t _new, int _flags) {          \
    nabe_atomic_before(shared, _flags);                                                           \
    __atomic_store_n(&_at->_value, _new, __ATOMIC_RELAXED);                                       \
    nabe_atomic_after(shared, _flags);                                                            \
  }                                                                                               \
  NABE_ATOMIC_INLINE value_t name##_add(volatile name##_t* _at, value_t _step, int _flags) {      \
    value_t _sum;                                                                                 \
    nabe_atomic_before(shared, _flags);                                                           \
    if (shared) {                                                                                 \
      _sum = __atomic_add_fetch(&_at->_value, _step, __ATOMIC_RELAXED);                           \
    } else {                                                                                      \
      name##_set(_at, _sum = name##_read(_at, 0) + _step, 0);                                     \
    }                                                                                             \
    nabe_atomic_after(shared, _flags);                                                            \
    return _sum;                                                                                  \
  }                                                                                               \
  NABE_ATOMIC_INLINE value_t name##_swap(volatile name##_t* _at, value_t _new, int _flags) {      \
    value_t _seen;                                                                                \
    nabe_atomic_before(shared, _flags);                                                           \
    if (shared) {                                                                                 \
      _seen = __atomic_exchange_n(&_at->_value, _new, __ATOMIC_RELAXED);                          \
    } else {                                                                                      \
      _seen = name##_read(_at, 0);                                                                \
      name##_set(_at, _new, 0);                                                                   \
    }                                                                                             \
    nabe_atomic_after(shared, _flags);                                                            \
    return _seen;                                                                                 \
  }                                                                                               \
  NABE_ATOMIC_INLINE int name##_compare_and_swap(volatile name##_t* _at, value_t _old,            \
                                                 value_t _new, int _flags) {                      \
    int _swapped;                                                                                 \
    nabe_atomic_before(shared, _flags);                                                           \
    if (shared) {                                                                                 \
      _swapped = __atomic_compare_exchange_n(&_at->_value, &_old, _new, 0, __ATOMIC_RELAXED,      \
                                             __ATOMIC_RELAXED);                                   \
    } else {                                                                                      \
      _swapped = name##_read(_at, 0) == _old;                                                     \
      if (_swapped) name##_set(_at, _new, 0);                                                     \
    }                                                                                             \
    nabe_atomic_after(shared, _flags);                                                            \
    return nabe_atomic_outcome(shared, _flags, _swapped);                                         \
  }                                                                                               \
  NABE_ATOMIC_INLINE value_t name##_subtract(volatile name##_t* _at, value_t _step, int _flags) { \
    return name##_add(_at, 0 - _step, _flags);                                                    \
  }                                                                                               \
  NABE_ATOMIC_INLINE void name##_increment(volatile name##_t* _at, int _flags) {                  \
    name##_add(_at, 1, _flags);                                                                   \
  }                                                                                               \
  NABE_ATOMIC_INLINE void name##_decrement(volatile name##_t* _at, int _flags) {                  \
    name##_subtract(_at, 1, _flags);                                                              \
  }                                                                                               \
  NABE_ATOMIC_INLINE int name##_decrement_and_test(volatile name##_t* _at, int _flags) {          \
    return nabe_atomic_outcome(shared, _flags, name##_subtract(_at, 1, _flags) == 0);             \
  }
// NOLINTEND(bugprone-macro-parentheses)

NABE_ATOMIC_FAMILY(gasnett_atomic, uint32_t, NABE_THREADED)
NABE_ATOMIC_FAMILY(gasnett_atomic32, uint32_t, NABE_THREADED)
NABE_ATOMIC_FAMILY(gasnett_atomic64, uint64_t, NABE_THREADED)
NABE_ATOMIC_FAMILY(gasnett_strongatomic, uint32_t, 1)
NABE_ATOMIC_FAMILY(gasnett_strongatomic32, uint32_t, 1)
NABE_ATOMIC_FAMILY(gasnett_strongatomic64, uint64_t, 1)

#undef NABE_ATOMIC_FAMILY
#undef NABE_ATOMIC_INLINE

#endif  // NABE_TOOLS_ATOMICS_H_
