#!/bin/bash
# soak.sh PROGRAM PLUGIN [SECONDS]: shares the time among the job shapes, one after another.
set -eu
program=$1
NABE_PLUGIN_PATH=$(dirname "$2")
export NABE_PLUGIN_PATH NABE_QUEUE_DEPTH=2
milliseconds=$((${3:-3} * 1000 / 6))
seconds=$((milliseconds / 1000)).$(printf %03d $((milliseconds % 1000)))

# shape RANKS NEIGHBORHOOD_SIZE THREADS POLLING_THREADS
shape() {
  echo "neighborhoods of $2, $4 polling threads"
  GASNET_PSHM_NODES=$1 GASNET_SUPERNODE_MAXSIZE=$2 NABE_POLLING_THREADS=$4 \
    timeout $((milliseconds / 1000 + 600)) "$program" "$seconds" "$3"
}

shape 4 4 3 0
shape 4 2 3 0
shape 3 1 2 1
shape 2 2 8 1
shape 64 64 2 0
shape 12 4 2 0
