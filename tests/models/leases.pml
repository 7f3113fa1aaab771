// pshm/leases.h and Inbox::drain(): senders lease one lane in turn while two threads receive.
// Each lease starts on an empty lane with no other writer, every message arrives exactly once,
// and the lane ends free. The lock is taken as a sound try-lock; biased_lock.pml checks that it is.
//
//   BREAK_NO_LOCK       both threads drain the lane at once
//   BREAK_STALE_RETURN  a thread recycles on the word of its snapshot, without asking again
//   BREAK_NOT_EMPTY     a thread recycles a returned lane without checking that it is empty
//   BREAK_OLD_OWNER     a thread rings the owner that it read before the batch
//   BREAK_SENDER_FREES  a sender frees the lane itself

#define SENDERS 2
#define RECEIVERS 2
#define SLOTS 2
#define MOST 3  // messages in one lease

#define PUBLISHED(position) (stamp[(position) % SLOTS] == (position) + 1)

bool leased, returned;  // two bits of one word
byte stamp[SLOTS], credit, owner;
byte next;  // the reader's, shared by its threads
bool lock;

byte writers, sent, delivered;

active [SENDERS] proctype sender() {
  byte position, left;
  atomic { !leased -> leased = true; writers++ }
  atomic { position = credit; assert(writers == 1 && position == sent) }
  owner = _pid;
  select (left : 0 .. MOST);
  do
  :: left > 0 ->
     position < credit + SLOTS;
     atomic { stamp[position % SLOTS] = position + 1; position++; left--; sent++ }
  :: else -> break
  od;
#ifdef BREAK_SENDER_FREES
  atomic { leased = false; writers--; position = 0 }
#else
  atomic { returned = true; writers--; position = 0 }
#endif
}

inline drain_lane() {
  atomic { position = next; batch = 0 }
  do
  :: PUBLISHED(position) && batch < SLOTS ->
     atomic { assert(position == delivered); delivered++; position++; batch++; credited = true }
     if
     :: credit = position
     :: skip
     fi
  :: else -> break
  od;
  next = position;
  atomic { credit = position; position = 0; batch = 0 }
}

inline recycle_if_empty() {
#ifndef BREAK_STALE_RETURN
  if
  :: returned
  :: else -> goto unlock
  fi;
#endif
#ifndef BREAK_NOT_EMPTY
  if
  :: PUBLISHED(next) -> goto unlock
  :: else
  fi;
#endif
  atomic { leased = false; returned = false }
}

// A poll that would find nothing, or fail to get the lock, changes nothing, so it is left out.
active [RECEIVERS] proctype receiver() {
  byte position, batch, rung;
  bool saw_return, credited;
end:
  do
  :: atomic { leased && (returned || sent > delivered) -> saw_return = returned }
     position = next;
     if
     :: atomic { PUBLISHED(position) || saw_return -> position = 0 }
#ifndef BREAK_NO_LOCK
        atomic { !lock -> lock = true }
#endif
#ifdef BREAK_OLD_OWNER
        rung = owner;
        drain_lane();
#else
        drain_lane();
        rung = owner;
#endif
        // Whoever got credit has its bell rung.
        atomic { assert(!credited || rung == owner); credited = false; rung = 0 }
        if
        :: saw_return -> recycle_if_empty()
        :: else
        fi;
unlock:
        atomic { lock = false; saw_return = false }
     :: else -> position = 0
     fi
  od
}

active proctype judge() {
  timeout;
  assert(delivered == sent && !leased && !returned)
}
