// pshm/inbox.h: what a thread that is about to sleep can rely on while another thread drains.
// Its last look, ready(), must not miss a message that was rung for earlier and that the other
// thread's one batch leaves behind.
//
//   BREAK_EXACT_STAMP  a lane is ready only if its slot holds exactly the next stamp
//   BREAK_HEAD_FIRST   a ring's look reads `head_` before `least_`

#define SLOTS 2
#define MESSAGES 3

bool is_ring;
byte stamp[SLOTS];
byte credit;
byte next, head;  // a lane has only `next`, which a ring calls `least_`
byte sent, missed;

proctype sender() {
  do
  :: atomic { sent < MESSAGES && sent < credit + SLOTS -> stamp[sent % SLOTS] = sent + 1; sent++ }
  :: break
  od
}

proctype drainer() {
  byte position;
  do
  :: stamp[position % SLOTS] == position + 1 && position < SLOTS -> position++; credit = position
  :: else -> break
  od;
  head = position % SLOTS;
  next = position
}

proctype sleeper() {
  byte rung = sent;  // any later message rings the armed bell
  byte position, slot;
  bool ready;
  if
  :: is_ring ->
#ifdef BREAK_HEAD_FIRST
     slot = head;
     ready = stamp[slot] >= next + 1
#else
     position = next;
     slot = head;
     ready = stamp[slot] >= position + 1
#endif
  :: else ->
     position = next;
#ifdef BREAK_EXACT_STAMP
     ready = stamp[position % SLOTS] == position + 1
#else
     ready = stamp[position % SLOTS] >= position + 1
#endif
  fi;
  missed = (ready -> 0 : rung)
}

init {
  if
  :: is_ring = true
  :: skip
  fi;
  atomic { run sender(); run drainer() }
  run sleeper();
  _nr_pr == 1;
  assert(next >= missed)
}
