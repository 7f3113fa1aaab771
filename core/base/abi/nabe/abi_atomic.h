/* Data types, operations, and the one implementation of each atomic. A neighbour runs it inline and
 * a target runs it for a remote rank, so the two are coherent. Not for direct use. */
#ifndef NABE_ABI_ATOMIC_H
#define NABE_ABI_ATOMIC_H

#include <nabe/abi.h>

/* Each is the number of the bit that GASNet-EX gives it. */
enum nabe_type { NABE_I32, NABE_U32, NABE_I64, NABE_U64, NABE_FLT, NABE_DBL, NABE_USER_TYPE };
enum nabe_op {
  NABE_AND,
  NABE_OR,
  NABE_XOR,
  NABE_ADD,
  NABE_SUB,
  NABE_MULT,
  NABE_MIN,
  NABE_MAX,
  NABE_INC,
  NABE_DEC,
  NABE_SET,
  NABE_CAS,
  NABE_FETCHING = 15, /* added to one of the above */
  NABE_GET = 27,
  NABE_USER_OP = 30,
  NABE_USER_OP_IN_ORDER
};

/* X(name, type, the unsigned integer of its width, the type that it computes in, is an integer) */
#define NABE_EACH_TYPE(X)                 \
  X(I32, int32_t, uint32_t, uint32_t, 1)  \
  X(U32, uint32_t, uint32_t, uint32_t, 1) \
  X(I64, int64_t, uint64_t, uint64_t, 1)  \
  X(U64, uint64_t, uint64_t, uint64_t, 1) \
  X(FLT, float, uint32_t, float, 0)       \
  X(DBL, double, uint64_t, double, 0)

typedef struct nabe_domain {
  nabe_team_t _team;
  nabe_team_t _job;
  uint32_t _ops[NABE_USER_TYPE]; /* a set of bits for each type; only one is not empty */
} nabe_domain_t;

/* nabe_atomic_I32 and so on: apply an operation, and return the value from before it. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NABE_DEFINE_ATOMIC(NAME, T, Bits, Math, INTEGER)                                          \
  NABE_INLINE T nabe_atomic_##NAME(void* _at, unsigned _op, T _a, T _b) {                         \
    Bits* const _word = (Bits*)_at;                                                               \
    union {                                                                                       \
      T _value;                                                                                   \
      Bits _bits;                                                                                 \
    } _old, _new;                                                                                 \
    if (_op >= NABE_FETCHING && _op != NABE_GET) _op -= NABE_FETCHING;                            \
    if (NABE_LIKELY(_op == NABE_ADD && INTEGER)) {                                                \
      _new._value = _a;                                                                           \
      _old._bits = __atomic_fetch_add(_word, _new._bits, __ATOMIC_RELAXED);                       \
      return _old._value;                                                                         \
    }                                                                                             \
    if (_op == NABE_INC || _op == NABE_DEC) {                                                     \
      _op = _op == NABE_INC ? NABE_ADD : NABE_SUB;                                                \
      _a = 1;                                                                                     \
    }                                                                                             \
    _new._value = _a;                                                                             \
    if (_op == NABE_SET) {                                                                        \
      _old._bits = __atomic_exchange_n(_word, _new._bits, __ATOMIC_RELAXED);                      \
    } else if (_op == NABE_CAS && INTEGER) {                                                      \
      _old._value = _a;                                                                           \
      _new._value = _b;                                                                           \
      __atomic_compare_exchange_n(_word, &_old._bits, _new._bits, 0, __ATOMIC_RELAXED,            \
                                  __ATOMIC_RELAXED);                                              \
    } else if (_op <= NABE_SUB && INTEGER) {                                                      \
      _old._bits = _op == NABE_ADD   ? __atomic_fetch_add(_word, _new._bits, __ATOMIC_RELAXED)    \
                   : _op == NABE_SUB ? __atomic_fetch_sub(_word, _new._bits, __ATOMIC_RELAXED)    \
                   : _op == NABE_AND ? __atomic_fetch_and(_word, _new._bits, __ATOMIC_RELAXED)    \
                   : _op == NABE_OR  ? __atomic_fetch_or(_word, _new._bits, __ATOMIC_RELAXED)     \
                                     : __atomic_fetch_xor(_word, _new._bits, __ATOMIC_RELAXED);   \
    } else {                                                                                      \
      _old._bits = __atomic_load_n(_word, __ATOMIC_RELAXED);                                      \
      do {                                                                                        \
        const T _was = _old._value;                                                               \
        if (_op == NABE_GET || (_op == NABE_CAS && !(_was <= _a && _was >= _a))) break;           \
        _new._value = _op == NABE_ADD    ? (T)((Math)_was + (Math)_a)                             \
                      : _op == NABE_SUB  ? (T)((Math)_was - (Math)_a)                             \
                      : _op == NABE_MULT ? (T)((Math)_was * (Math)_a)                             \
                      : _op == NABE_MIN  ? (_was < _a ? _was : _a)                                \
                      : _op == NABE_MAX  ? (_was > _a ? _was : _a)                                \
                                         : _b;                                                    \
      } while (_new._bits != _old._bits &&                                                        \
               !__atomic_compare_exchange_n(_word, &_old._bits, _new._bits, 1, __ATOMIC_RELAXED,  \
                                            __ATOMIC_RELAXED));                                   \
    }                                                                                             \
    return _old._value;                                                                           \
  }                                                                                               \
                                                                                                  \
  /* Returns whether the call is valid and the word mapped here, and so has been done. */         \
  NABE_INLINE int nabe_try_atomic_##NAME(const nabe_domain_t* _domain, int _by_job_rank,          \
                                         uint32_t _rank, void* _address, uint32_t _op_bit, T _a,  \
                                         T _b, T* _result) {                                      \
    char* _here;                                                                                  \
    if (!NABE_LIKELY(_domain && (_domain->_ops[NABE_##NAME] & _op_bit) &&                         \
                     !(_op_bit & (_op_bit - 1)) && (uintptr_t)_address % sizeof(T) == 0 &&        \
                     (_op_bit < 1U << NABE_FETCHING || _result)) ||                               \
        !nabe_locate(_by_job_rank ? &_domain->_job : &_domain->_team, _rank, _address, sizeof(T), \
                     &_here)) {                                                                   \
      return 0;                                                                                   \
    }                                                                                             \
    if (_op_bit == 1U << NABE_SET) {                                                              \
      __atomic_store((T*)(void*)_here, &_a, __ATOMIC_RELAXED);                                    \
    } else if (_op_bit < 1U << NABE_FETCHING) {                                                   \
      nabe_atomic_##NAME(_here, (unsigned)__builtin_ctz(_op_bit), _a, _b);                        \
    } else {                                                                                      \
      *_result = nabe_atomic_##NAME(_here, (unsigned)__builtin_ctz(_op_bit), _a, _b);             \
    }                                                                                             \
    return 1;                                                                                     \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
NABE_EACH_TYPE(NABE_DEFINE_ATOMIC)

#endif
