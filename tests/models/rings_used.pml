// pshm/mailbox.h: two senders publish in a ring and mark it as used, while its reader forgets it.
// Once all have finished, a ring that has a message is marked.
//
//   BREAK_NO_LOOK     the reader does not look at the ring after clearing the mark
//   BREAK_MARK_FIRST  a sender marks before it publishes

byte waiting;
bool used;

inline mark() {
  if
  :: !used -> used = true
  :: else
  fi
}

proctype sender() {
#ifdef BREAK_MARK_FIRST
  mark();
  waiting++
#else
  waiting++;
  mark()
#endif
}

proctype reader() {
  do
  :: waiting > 0 -> waiting--
  :: used ->
     used = false;
#ifndef BREAK_NO_LOOK
     if
     :: waiting > 0 -> mark()
     :: else
     fi
#endif
  :: break
  od
}

init {
  atomic { run sender(); run sender(); run reader() }
  _nr_pr == 1;
  assert(waiting == 0 || used)
}
