// pshm/doorbell.h: two senders publish and ring while two threads of the receiver arm and sleep.
// Sleeps here never time out, so a lost wake-up is a deadlock.
//
//   BREAK_NO_FENCE     arm() has no membarrier, so a sender's store can hide in its buffer
//   BREAK_NO_LOOK      a sleeper does not look for work after arming
//   BREAK_RING_FIRST   a sender rings before it publishes
//   BREAK_NO_COUNT     a ring clears the armed bit without counting, so an old ticket matches again
//   BREAK_NO_WAKE_ALL  a ring wakes only one sleeper

// The threads with buffers are the senders; a sleeper's only write is a locked instruction.
// Sender n publishes word n, and sleeper n waits for it.
#define THREADS 2
#define WORDS 2
#include "store_buffer.inc"

#define ARMED 1

byte bell;
byte asleep;  // a bit for each sleeper

#ifdef BREAK_NO_COUNT
#define RUNG(word) ((word) & ~ARMED)
#else
#define RUNG(word) ((word) + 1)
#endif

inline futex_wake_all() {
#ifdef BREAK_NO_WAKE_ALL
  asleep = asleep & (asleep - 1)
#else
  asleep = 0
#endif
}

inline ring() {
  if
  :: bell & ARMED ->
     seen = bell;
     if
     :: seen & ARMED ->
        if
        :: atomic { DRAINED(ME) && bell == seen -> bell = RUNG(seen) }
           futex_wake_all()
        :: DRAINED(ME) && bell != seen
        fi
     :: else
     fi
  :: else
  fi
}

active [THREADS] proctype sender() {
  byte seen;
#ifdef BREAK_RING_FIRST
  ring();
  store(ME, ME, true)
#else
  store(ME, ME, true);
  ring()
#endif
}

active [WORDS] proctype sleeper() {
  byte me = ME - THREADS;
  byte ticket, other;
  do
  :: memory[me] -> break
  :: else ->
     atomic { bell = bell | ARMED; ticket = bell }
#ifndef BREAK_NO_FENCE
     membarrier(other);
#endif
#ifndef BREAK_NO_LOOK
     if
     :: memory[me] -> break
     :: else
     fi;
#endif
     // The kernel compares the word and queues the sleeper in one step.
     if
     :: atomic { bell == ticket -> asleep = asleep | 1 << me }
        (asleep & 1 << me) == 0
     :: bell != ticket
     fi
  od
}
