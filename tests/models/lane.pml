// pshm/lane.h: one writer and one reader, with credit for slots and for the arena.
// Every message arrives once, in order and whole, and stays whole while its handler runs; the
// writer never waits for ever. Steps take effect in order, as the releases and acquires ensure.
//
//   BREAK_STAMP_FIRST   the writer stamps a slot before it fills in the slot's header
//   BREAK_EARLY_CREDIT  the reader returns credit before the handler has run
//   BREAK_LAST_CREDIT   the reader returns no credit at the end of a batch
//   BREAK_SKIP_IS_FREE  the writer does not pay for the arena's tail that it skips
//   BREAK_SMALL_ARENA   the arena is less than twice the largest body

#define SLOTS 2
#define MESSAGES 4
#define LARGEST 2  // bodies are measured in lines; one of no lines travels in the slot
#ifdef BREAK_SMALL_ARENA
#define ARENA LARGEST
#else
#define ARENA (2 * LARGEST)
#endif

// Positions are bytes, and start where they will soon wrap.
#define START 254
#define WRAP(position) ((position) & 255)
#define SLOT(position) slots[(position) % SLOTS]
#define PUBLISHED(position) (SLOT(position).stamp == WRAP((position) + 1))

// Each part of a message holds the message's number, from 1. Stamps start as an old lap's.
typedef Slot { byte stamp = START, tag, size, body; bool in_arena }
Slot slots[SLOTS];
byte arena[ARENA];
byte credit_slot = START, credit_arena = START;

inline collect_credit() {
  atomic { limit = WRAP(credit_slot + SLOTS); arena_limit = WRAP(credit_arena + ARENA) }
}

#define TO_END (ARENA - arena_next % ARENA)
#define SKIPPED (reserved > TO_END -> TO_END : 0)
#ifdef BREAK_SKIP_IS_FREE
#define NEEDED reserved
#else
#define NEEDED (SKIPPED + reserved)
#endif
#define ROOM (next != limit && NEEDED <= WRAP(arena_limit - arena_next))
#define NEW_CREDIT (limit != WRAP(credit_slot + SLOTS) || arena_limit != WRAP(credit_arena + ARENA))

inline commit() {
  if
  :: reserved > 0 -> atomic { SLOT(next).body = start; arena_next = WRAP(start + size) }
  :: else
  fi;
#ifdef BREAK_STAMP_FIRST
  SLOT(next).stamp = WRAP(next + 1);
#endif
  atomic { SLOT(next).size = size; SLOT(next).in_arena = reserved > 0 }
  SLOT(next).tag = number;
  atomic { SLOT(next).stamp = WRAP(next + 1); next = WRAP(next + 1) }
}

active proctype writer() {
  byte next = START, arena_next = START, limit, arena_limit;
  byte number = 1, reserved, size, start, line;
  collect_credit();
  do
  :: number <= MESSAGES ->
     select (reserved : 0 .. LARGEST);
     do
     :: ROOM -> break
     :: else -> NEW_CREDIT; collect_credit()
     od;
     if
     :: reserved == 0 -> SLOT(next).body = number
     :: else ->
        start = WRAP(arena_next + SKIPPED);
        for (line : 0 .. reserved - 1) { arena[start % ARENA + line] = number }
     fi;
     // A negotiated payload may be cut short, or cancelled.
     if
     :: size = reserved
     :: reserved > 0 -> size = reserved - 1
     :: goto done
     fi;
     commit();
     number++;
done:
     atomic { reserved = 0; size = 0; start = 0; line = 0 }
  :: else -> break
  od
}

inline return_credit() {
  atomic { credit_slot = position; credit_arena = arena_next }
}

// The handler reads the body in place, at any time until it returns.
inline deliver() {
  assert(SLOT(position).tag == expected);
  if
  :: in_arena -> for (line : 0 .. size - 1) { assert(arena[start % ARENA + line] == expected) }
  :: else -> assert(SLOT(position).body == expected)
  fi
}

active proctype reader() {
  byte position = START, arena_next = START, batch;
  byte expected = 1, size, start, line;
  bool in_arena;
  do
  :: expected <= MESSAGES ->
     PUBLISHED(position);
     do
     :: PUBLISHED(position) && batch < SLOTS ->
        atomic { size = SLOT(position).size; in_arena = SLOT(position).in_arena }
        if
        :: in_arena -> atomic { start = SLOT(position).body; arena_next = WRAP(start + size) }
        :: else
        fi;
#ifdef BREAK_EARLY_CREDIT
        atomic { credit_slot = WRAP(position + 1); credit_arena = arena_next }
#endif
        deliver();
        atomic {
          position = WRAP(position + 1); expected++; batch++;
          size = 0; start = 0; line = 0; in_arena = false
        }
        // Which messages return credit within a batch depends on the capacity, so any may.
        if
        :: return_credit()
        :: skip
        fi
     :: else -> break
     od;
#ifndef BREAK_LAST_CREDIT
     return_credit();
#endif
     batch = 0
  :: else -> break
  od;
  assert(!PUBLISHED(position))
}
