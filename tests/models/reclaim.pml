// LaneWriter::claim() and Outbox::sweep(): one thread takes an idle lane from another, whose sends
// use no lock and no fence. Nothing is written to a lane that has been given back, and a lane is
// given back only when it is empty.
//
//   BREAK_NO_FENCE     the sweep does not fence the writer before it looks again
//   BREAK_LOOK_FIRST   the writer looks at its credit before it claims the slot
//   BREAK_NO_LOCK      the writer collects credit while a sweep runs

#define THREADS 1  // the sweeper's stores pass a system call before they matter
#define WORDS 2
#define NEXT 0
#define SENT 1
#define SLOTS 2
#include "store_buffer.inc"

byte limit = SLOTS, credit;
bool locked, reclaimed;

#define CLOSED (memory[NEXT] == limit && credit == limit)

active proctype writer() {
  byte position;
  bool room;
  do
  :: position < 3 ->
#ifdef BREAK_LOOK_FIRST
     room = position < limit;
     store(ME, NEXT, position + 1);
#else
     store(ME, NEXT, position + 1);
     room = position < limit;
#endif
     if
     :: room ->
        assert(!reclaimed);
        position++;
        store(ME, SENT, position)
     :: else ->
        store(ME, NEXT, position);
#ifndef BREAK_NO_LOCK
        atomic { DRAINED(ME) && !locked -> locked = true }
#endif
        if
        :: reclaimed -> position = 3
        :: else -> limit = credit + SLOTS
        fi;
#ifndef BREAK_NO_LOCK
        locked = false
#endif
     fi
  :: else -> break
  od
}

active proctype reader() {
end:
  do
  :: atomic { credit < memory[SENT] -> credit++ }
  od
}

active proctype sweeper() {
  byte sweeps, consumed, thread;
  do
  :: atomic { sweeps < 3 && !reclaimed && !locked -> locked = true; sweeps++ }
     if
     :: CLOSED ->
#ifndef BREAK_NO_FENCE
        membarrier(thread);
#endif
        if
        :: CLOSED -> reclaimed = true; assert(credit == LOAD(0, SENT))
        :: else
        fi
     :: else
     fi;
     consumed = credit;
     if
     :: !reclaimed && memory[NEXT] == consumed -> limit = consumed
     :: else
     fi;
     atomic { locked = false; consumed = 0 }
  :: break
  od
}
