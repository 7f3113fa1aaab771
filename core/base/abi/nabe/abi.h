/* What the library shares with code that is compiled into programs, so that a put, a get or an
 * atomic on a neighbour is a bounds check and a load or store. Not for direct use. A change to a
 * layout here needs a new version in abi_poll.h. */
#ifndef NABE_ABI_H
#define NABE_ABI_H

#include <stddef.h>
#include <stdint.h>

#define NABE_INLINE static inline __attribute__((__always_inline__, __unused__))
#define NABE_LIKELY(c) __builtin_expect(!!(c), 1)
#define NABE_THREAD_LOCAL __thread __attribute__((__tls_model__("initial-exec")))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define NABE_REMOTE 0xffffffffU

/* How one member of a team is reached. */
typedef struct {
  uintptr_t _base;   /* of its segment, in its own address space */
  uintptr_t _mapped; /* the segment's size if it is mapped here, else zero */
  uintptr_t _shift;  /* from an address of its own to where that is mapped */
  uint32_t _job_rank;
  uint32_t _neighbour; /* its place in this neighborhood, or NABE_REMOTE */
} nabe_peer_t;

/* A destroyed team has size zero, so that every use takes the path that reports it. */
typedef struct nabe_team {
  const nabe_peer_t* _peers;
  uint32_t _size;
  uint32_t _rank;
} nabe_team_t;

/* The team of the whole job; null before start-up. */
extern nabe_team_t* nabe_world;

/* Where a negotiated payload goes, and the most that it may hold. */
struct nabe_draft {
  void* _address;
  size_t _size;
};

/* Room for the library to keep one wait's progress in. It starts as zeros. */
typedef struct {
  uint64_t _opaque[4];
} nabe_wait_t;

/* Finds a peer's bytes in this process. Fails if any of them is not mapped here. */
NABE_INLINE int nabe_locate_in(const nabe_peer_t* _peer, const void* _address, size_t _bytes,
                               char** _here) {
  const uintptr_t _offset = (uintptr_t)_address - _peer->_base;
  uintptr_t _end;
  *_here = (char*)((uintptr_t)_address + _peer->_shift);
  return NABE_LIKELY(!__builtin_add_overflow(_offset, _bytes, &_end)) &&
         NABE_LIKELY(_end <= _peer->_mapped);
}

NABE_INLINE int nabe_locate(const nabe_team_t* _team, uint32_t _rank, const void* _address,
                            size_t _bytes, char** _here) {
  return NABE_LIKELY(_team != NULL) && NABE_LIKELY(_rank < _team->_size) &&
         nabe_locate_in(_team->_peers + _rank, _address, _bytes, _here);
}

/* Copies to or from a segment. The ranges may coincide. */
#define NABE_LEAST_BULK 1024
void* nabe_copy_bulk(void* _to, const void* _from, size_t _bytes);

/* Moves from one to two T's worth of bytes, as its two ends. */
#define NABE_MOVE_ENDS(T)                                                         \
  do {                                                                            \
    T _head, _tail;                                                               \
    __builtin_memcpy(&_head, _from, sizeof(T));                                   \
    __builtin_memcpy(&_tail, (const char*)_from + _bytes - sizeof(T), sizeof(T)); \
    __builtin_memcpy(_to, &_head, sizeof(T));                                     \
    __builtin_memcpy((char*)_to + _bytes - sizeof(T), &_tail, sizeof(T));         \
  } while (0)
typedef char nabe_16_bytes_t __attribute__((__vector_size__(16)));

/* Makes no call for up to 48 bytes. An aligned word moves as one load and one store, so a rank may
 * watch it for a change. */
NABE_INLINE void nabe_copy(void* _to, const void* _from, size_t _bytes) {
#pragma GCC diagnostic push
#if !defined(__clang__) && __GNUC__ >= 11 /* it warns about the sizes that are not in use */
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
  if (NABE_LIKELY(_bytes == 8)) {
    __builtin_memmove(_to, _from, 8);
  } else if (_bytes > 48) {
    if (NABE_LIKELY(_bytes < NABE_LEAST_BULK)) {
      /* The source is made to depend on the destination. Loads that run ahead of the last copy's
       * stores, at the same place in another page, take twice as long. */
      uintptr_t _same = (uintptr_t)_to;
      __asm__("" : "+r"(_same));
      __builtin_memmove(_to, (const char*)_from + (_same - (uintptr_t)_to), _bytes);
    } else {
      nabe_copy_bulk(_to, _from, _bytes);
    }
  } else if (_bytes > 16) {
    nabe_16_bytes_t _middle;
    if (_bytes > 32) __builtin_memcpy(&_middle, (const char*)_from + 16, 16);
    NABE_MOVE_ENDS(nabe_16_bytes_t);
    if (_bytes > 32) __builtin_memcpy((char*)_to + 16, &_middle, 16);
  } else if (_bytes > 4) {
    if (_bytes == 16) {
      __builtin_memmove(_to, _from, 16);
    } else if (_bytes > 8) {
      NABE_MOVE_ENDS(uint64_t);
    } else {
      NABE_MOVE_ENDS(uint32_t);
    }
  } else if (_bytes == 4) {
    __builtin_memmove(_to, _from, 4);
  } else if (_bytes == 3) {
    NABE_MOVE_ENDS(uint16_t);
  } else if (_bytes == 1) {
    __builtin_memmove(_to, _from, 1);
  } else if (_bytes == 2) {
    __builtin_memmove(_to, _from, 2);
  }
#pragma GCC diagnostic pop
}

/* Each returns whether the peer's bytes were mapped here, and so have been moved. */
NABE_INLINE int nabe_try_put(const nabe_team_t* _team, uint32_t _rank, void* _to, const void* _from,
                             size_t _bytes) {
  char* _here;
  if (!nabe_locate(_team, _rank, _to, _bytes, &_here)) return 0;
  nabe_copy(_here, _from, _bytes);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  return 1;
}

NABE_INLINE int nabe_try_get(const nabe_team_t* _team, uint32_t _rank, void* _to, const void* _from,
                             size_t _bytes) {
  char* _here;
  if (!nabe_locate(_team, _rank, _from, _bytes, &_here)) return 0;
  nabe_copy(_to, _here, _bytes);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return 1;
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
