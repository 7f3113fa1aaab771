#!/bin/bash
# Usage: check.sh MODEL.pml
# Explores every state of a model, which must have no fault and no statement that never runs. Then
# sets each BREAK_* switch that the model mentions, one at a time, and each must cause a fault.
# A fault is a failed assertion or a deadlock.
set -euo pipefail

model=$(realpath -s "$1")
scratch=$(mktemp -d "${TEST_TMPDIR:-${TMPDIR:-/tmp}}/model.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

give_up() {
  cat report
  echo "FAILED: ${model##*/}: $1" >&2
  exit 1
}

reported() { grep -Eq "$1" report; }

# Leaves the verifier's findings in ./report. The arguments go to Spin.
# Partial-order reduction is off because it is unsound with a `provided` clause.
explore() {
  timeout 20 spin "$@" -a "$model" >report 2>&1 || give_up "spin $* failed"
  timeout 40 cc -w -DSAFETY -DNOREDUCE -DMEMLIM=1024 -o pan pan.c >report 2>&1 || give_up "cc failed"
  timeout 40 ./pan -m100000 -w20 >report 2>&1 || give_up "the search $* did not finish"
}

explore
reported 'errors: 0$' || give_up "the protocol has a fault"
if reported 'Search not completed|depth too small|out of memory|MEMLIM'; then
  give_up "the search was not complete"
fi
# A process that serves for ever never reaches its "-end-".
if reported ', state [0-9]+, "[^-]'; then give_up "part of the model never runs"; fi
echo "${model##*/}: no fault in $(awk '/states, stored/ { print $1 }' report) states"

switches=$(grep -Eo 'BREAK_[A-Z_]+' "$model" | sort -u) || give_up "it has no BREAK_ switch"
for switch in $switches; do
  explore "-D$switch"
  reported '^pan:1: (assertion violated|invalid end state)' || give_up "$switch caused no fault"
  if reported 'invalid array index'; then give_up "$switch broke the model, not the protocol"; fi
  echo "$switch: $(grep -m1 '^pan:1: ' report)"
done
