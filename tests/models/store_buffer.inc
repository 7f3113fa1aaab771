// Memory with a store buffer for each thread, as on x86-64. The includer sets THREADS and WORDS.
// Stores reach memory in order but at any later time; until then only their own thread sees them.

chan buffer[THREADS] = [4] of { byte, byte };
byte memory[WORDS];
byte buffered[THREADS * WORDS];  // how many of a thread's stores to a word are in its buffer
byte newest[THREADS * WORDS];    // and the last of them
hidden byte leaving_word, leaving_value;

#define VIEW(thread, word) ((thread) * WORDS + (word))
#define LOAD(thread, word) \
  (buffered[VIEW(thread, word)] > 0 -> newest[VIEW(thread, word)] : memory[word])

inline store(thread, word, value) {
  d_step {
    buffer[thread] ! word, value;
    newest[VIEW(thread, word)] = value;
    buffered[VIEW(thread, word)]++
  }
}

// A locked instruction or a system call starts only when this holds.
#define DRAINED(thread) (len(buffer[thread]) == 0)

// Every thread passes a moment at which its buffer is empty, though not all the same moment.
inline membarrier(counter) {
  for (counter : 0 .. THREADS - 1) { DRAINED(counter) }
  counter = 0
}

// Comes before the includer's processes, so each one's _pid is the thread that it serves.
active [THREADS] proctype write_back() {
end:
  do
  :: d_step {
       buffer[_pid] ? leaving_word, leaving_value;
       memory[leaving_word] = leaving_value;
       buffered[VIEW(_pid, leaving_word)]--;
       if
       :: buffered[VIEW(_pid, leaving_word)] == 0 -> newest[VIEW(_pid, leaving_word)] = 0
       :: else
       fi
     }
  od
}

// The number, from 0, of a thread that the includer starts next.
#define ME (_pid - THREADS)
