// pshm/ring.h and pshm/cells.h: several writers and one reader, with cells and the hint.
// Every message arrives once and whole, even though one writer may stop for ever at any step.
// Steps take effect in order, as the releases and acquires ensure.
//
//   BREAK_NO_SWAP      a writer publishes with a plain store
//   BREAK_TRUST_HINT   a writer takes the position after the hint, published or not
//   BREAK_TICKETS      a writer claims a position in one step and publishes it in another
//   BREAK_EARLY_FREE   the reader frees a cell before the handler has run
//   BREAK_FEW_ENTRIES  there are fewer entries than cells

#define CELLS 2
#ifdef BREAK_FEW_ENTRIES
#define ENTRIES 1
#else
#define ENTRIES CELLS
#endif
// Writer n sends the messages from FIRST(n) up to FIRST(n + 1). Writer 0 is the one that may stop.
#define WRITERS CELLS  // no more than this can be past their claim at once
#define FIRST(writer) ((writer) == WRITERS -> MESSAGES : 2 * (writer))
#define MESSAGES 5

#define ENTRY(position) entries[(position) % ENTRIES]
#define POSITION_OF(entry) ((entry) / CELLS)
#define CELL_OF(entry) ((entry) % CELLS)

byte hint, entries[ENTRIES];
byte taken;  // a bit for each cell
byte header[CELLS], body[CELLS];  // each holds its message's number

bool stopped;
byte finished;           // writers
byte sent, delivered;    // a bit for each message

// Claiming is a compare-and-swap on one word, which takes the lowest vacant bit.
inline claim() {
  atomic { taken != (1 << CELLS) - 1 -> cell = taken & 1; taken = taken | 1 << cell }
}

inline publish() {
  ENTRY(position) = position * CELLS + cell;
  sent = sent | 1 << number
}

inline commit() {
  header[cell] = number;
#ifdef BREAK_TICKETS
  atomic { hint++; position = hint }
  atomic { publish() }
#else
  position = hint + 1;
  do
  :: seen = ENTRY(position);
     if
#ifndef BREAK_TRUST_HINT
     :: POSITION_OF(seen) >= position -> position = POSITION_OF(seen) + 1
#endif
     :: else ->
#ifdef BREAK_NO_SWAP
        atomic { publish() }
        break
#else
        if
        :: atomic { ENTRY(position) == seen -> publish() }
           break
        :: ENTRY(position) != seen
        fi
#endif
     fi
  od;
  hint = position
#endif
}

active [WRITERS] proctype writer() provided (_pid != 0 || !stopped) {
  byte number = FIRST(_pid), cell, position, seen;
  do
  :: number < FIRST(_pid + 1) ->
     claim();
     body[cell] = number;
     commit();
     atomic { number++; cell = 0; position = 0; seen = 0 }
  :: else -> break
  od;
  finished = finished | 1 << _pid
}

active proctype reader() {
  byte position = 1, batch, cell, done;
end:
  do
  :: POSITION_OF(ENTRY(position)) >= position ->
     do
     :: atomic {
          batch < ENTRIES && POSITION_OF(ENTRY(position)) == position ->
          cell = CELL_OF(ENTRY(position))
        }
#ifdef BREAK_EARLY_FREE
        taken = taken & ~(1 << cell);
#endif
        atomic {
          assert(header[cell] == body[cell] && (sent & ~delivered & 1 << body[cell]));
          delivered = delivered | 1 << body[cell];
          done = done | 1 << cell;
          position++; batch++; cell = 0
        }
        // A small cell waits for the end of the batch, and a large one does not.
        if
        :: atomic { taken = taken & ~done; done = 0 }
        :: skip
        fi
     :: else -> break
     od;
     // Otherwise the entry was overwritten unread.
     atomic { assert(batch > 0); taken = taken & ~done; done = 0; batch = 0 }
  od
}

#define ALL_ARRIVED (delivered == sent && (finished | stopped) == (1 << WRITERS) - 1)

// Stops writer 0 at some moment, or never, and judges the state in which nothing else can move.
active proctype scheduler() {
  if
  :: stopped = true
  :: skip
  fi;
  timeout;
  assert(ALL_ARRIVED);
  stopped = false;  // a writer that resumes so late must do no harm either
  timeout;
  assert(ALL_ARRIVED)
}
