// pshm/watch.h: what a thread that is about to sleep can rely on while another thread drains.
// Its last look, ready(), must not miss a message that was rung for earlier and that the other
// thread's one batch leaves behind.
//
//   BREAK_EXACT_STAMP  a queue is ready only if its slot holds exactly the next stamp
//   BREAK_HEAD_FIRST   a look reads where the stamp is before what it must reach

#define SLOTS 2
#define MESSAGES 3

byte stamp[SLOTS];
byte credit;
byte next, head;  // Watch::least - 1, and the slot of Watch::stamp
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
#ifdef BREAK_HEAD_FIRST
  slot = head;
  position = next;
#else
  position = next;
  slot = head;
#endif
#ifdef BREAK_EXACT_STAMP
  ready = stamp[slot] == position + 1;
#else
  ready = stamp[slot] >= position + 1;
#endif
  missed = (ready -> 0 : rung)
}

init {
  atomic { run sender(); run drainer() }
  run sleeper();
  _nr_pr == 1;
  assert(next >= missed)
}
