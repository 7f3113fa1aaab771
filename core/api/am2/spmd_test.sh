#!/bin/bash
# How an AM-2 job starts and ends. Usage: spmd_test.sh PROGRAM NABE
set -u
program=$1 nabe=$2 failed=0
export NABE_EXIT_GRACE=100ms

# expect STATUS PATTERN COMMAND...: the pattern is for the output's sorted lines, joined by ";".
expect() {
  local status=$1 pattern=$2 output got
  shift 2
  output=$(timeout 30 "$@" 2>&1)
  got=$?
  output=$(sort <<<"$output" | paste -sd';')
  [[ $got == "$status" && $output =~ $pattern ]] && return
  echo "FAILED: $* gave status $got and: $output"
  failed=1
}

expect 0 '^0 of 1: 1 $' "$program" 1 L
expect 0 '^0 of 2: 3 a;1 of 2: 3 a$' "$program" 2 l a b
expect 0 '^0 of 2: 2 a;1 of 2: 2 a$' "$nabe" run -n 2 "$program" a
expect 0 '^0 of 2: 2 a;1 of 2: 2 a$' "$nabe" run -n 2 "$program" 2 S a
expect 1 'must start with a process count and the letter L' "$program" 2 100
expect 1 'must be from 1 to 4096' "$program" 0 L
expect 1 'must be from 1 to 4096' "$program" 4294967297 L
expect 1 'spawns only with the letter L' "$program" 2 S
expect 1 'count is 3, but the launcher started 2' "$nabe" run -n 2 "$program" 3 L
expect 1 'rank 1 returned a request for its handler 42 with EBADHANDLER' "$program" 2 L stray
expect 7 'callback 7;callback 7' "$program" 2 L exit
exit "$failed"
