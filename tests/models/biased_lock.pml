// pshm/biased_lock.h: the first thread locks without a locked instruction while two more arrive.
// At most one thread is inside, each sees what the last one wrote there, and all get their turns.
//
//   BREAK_NO_FENCE       the second thread arrives without a membarrier
//   BREAK_NO_RECHECK     the first thread does not look at `crowd_` again after setting `solo_`
//   BREAK_SOLO_KEPT      it leaves `solo_` set when that look makes it turn back
//   BREAK_UNLOCK_ORDER   unlock() clears `solo_` before `held_`
//   BREAK_NO_MUTEX       the third thread does not wait for the second one's membarrier

#define THREADS 3
#define WORDS 4
#define CROWD 0
#define SOLO 1
#define HELD 2
#define COUNT 3  // what the lock protects
#include "store_buffer.inc"

bool arrivals, first = true;
byte inside, entries;

inline admit_thread() {
#ifndef BREAK_NO_MUTEX
  atomic { !arrivals -> arrivals = true }
#endif
  if
  :: atomic { first -> first = false }
     turns = 2;
     if
     :: skip
     :: memory[CROWD] = true  // the kernel refuses membarrier
     fi
  :: atomic { !first -> seen = memory[CROWD]; memory[CROWD] = true }
#ifndef BREAK_NO_FENCE
     if
     :: !seen -> membarrier(other)
     :: else
     fi
#endif
  fi;
  arrivals = false
}

// try_lock() until it succeeds. A failed try waits until the flags are clear, instead of spinning.
inline lock() {
  do
  :: if
     :: !LOAD(ME, CROWD) ->
        store(ME, SOLO, true);
#ifdef BREAK_NO_RECHECK
        break
#else
        if
        :: !LOAD(ME, CROWD) -> break
        :: else
        fi;
#endif
#ifndef BREAK_SOLO_KEPT
        store(ME, SOLO, false)
#endif
     :: else
     fi;
     if
     :: !LOAD(ME, SOLO) ->
        atomic { DRAINED(ME) -> seen = memory[HELD]; memory[HELD] = true }
        if
        :: !seen -> break
        :: else
        fi
     :: else
     fi;
     !LOAD(ME, SOLO) && !LOAD(ME, HELD)
  od
}

inline unlock() {
#ifdef BREAK_UNLOCK_ORDER
  store(ME, SOLO, false);
  store(ME, HELD, false)
#else
  store(ME, HELD, false);
  store(ME, SOLO, false)
#endif
}

active [THREADS] proctype user() {
  byte turns = 1, other;
  bool seen;
  // The threads are alike, so nothing is lost by letting thread 0 be first.
  ME == 0 || !first;
  admit_thread();
  do
  :: turns > 0 ->
     lock();
     atomic { inside++; assert(inside == 1); assert(LOAD(ME, COUNT) == entries); entries++ }
     store(ME, COUNT, entries);
     atomic { inside--; turns--; seen = false }
     unlock()
  :: else -> break
  od
}
