#!/bin/bash
# How jobs that use the C++ API end: well, by an exception on one rank, or by a mistake.
set -uo pipefail
export NABE_PLUGIN_PATH=$PWD/net/fabric GASNET_PSHM_NODES=2
failures=0

# expect SCENE STATUS PATTERN...
expect() {
  local scene=$1 wanted=$2 output status pattern
  shift 2
  output=$(timeout 60 core/api/cxx/scenes "$scene" 2>&1)
  status=$?
  for pattern; do
    if ((status != wanted)) || ! grep -qE -- "$pattern" <<<"$output"; then
      printf '%s: wanted status %s and /%s/; got %s and:\n%s\n' "$scene" "$wanted" "$pattern" \
        "$status" "$output"
      failures=$((failures + 1))
    fi
  done
}

for neighbours in 3 1; do
  export GASNET_SUPERNODE_MAXSIZE=$neighbours
  expect finish 0 "rank "{0,1,2}" goes on after 1000 messages"
  expect throw 1 'rank 1: an exception destroyed the nabe::Job' 'caught: out of tea'
  expect quiesce-or-reduce 1 'ranks disagree: .* in nabe::quiesce'
  expect quiesce-or-destroy 1 'ranks disagree: .* in the end of a nabe::Handler'
  expect handler-or-gather 1 'ranks disagree: .* in the making of a nabe::Handler'
done
expect not-local 1 'rank 1: nabe::RemoteSpan::local: this span of rank 0 is not mapped here'
expect forged-well 0 handled
expect forged-word 1 'to a handler that does not exist here'
expect forged-short 1 '4 bytes that does not fit'
expect forged-ragged 1 '20 bytes that does not fit'

unset GASNET_SUPERNODE_MAXSIZE
expect throw-past-handler 1 'destroyed a nabe::Handler' 'caught: out of tea'
expect throw-past-team 1 'destroyed a nabe::OwnedTeam' 'caught: out of tea'
expect throw-past-collective 1 "destroyed a collective's nabe::Event" 'caught: out of tea'
expect throw-in-handler 134 'out of tea' 'rank 0 .* SIGABRT'
expect too-early 1 'nabe::world: .* create a nabe::Job first'
expect too-late 1 'the job has been finalised'
expect huge 1 '1 EiB .* is over the limit' 'ask for less in JobOptions::segment_bytes'
expect drop 1 'an event was dropped'
expect overwrite 1 'an event was dropped'
expect index 1 'operator\[\]: \[4, \+1\) is outside a span of 4 elements on rank 0'
expect put 1 'put: \[0, \+5\) is outside'
expect subspan 1 'subspan: \[5, \+0\) is outside'
expect gather 1 '2 members give 3 elements each, but the result has 3'
expect all-to-all 1 'the same multiple of the 2 members'
expect no-such-rank 1 'nabe::Handler::send: there is no rank 9'
expect long-span 1 '70000 bytes is over the limit of 65416'
expect different-handlers 1 'is creating a different handler'
expect send-in-handler 1 'nabe::Handler::send: not allowed in a handler'
((failures == 0))
