#!/bin/bash
# concurrently.sh PROGRAM [OPTION...]: runs each case of a GoogleTest program in its own process,
# FAULTS_JOBS at a time, since most of them only wait. Shows all output of those that fail.
set -euo pipefail
# Unix sockets under it need short names.
TMPDIR=$(mktemp -d /tmp/nabe.XXXXXX)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
export GTEST_FILTER=${TESTBRIDGE_TEST_ONLY:-*}
unset XML_OUTPUT_FILE TESTBRIDGE_TEST_ONLY TEST_PREMATURE_EXIT_FILE

run_case() {
  local output
  if output=$("$1" --gtest_filter="$2" 2>&1); then
    grep -E '^\[ +(OK|SKIPPED) \] .* ms\)$|^[a-z]' <<<"$output"
  else
    echo "$output"
    return 1
  fi
}
export -f run_case

"$@" --gtest_list_tests | awk '/^[^ ]+\.( |$)/ { suite = $1 } /^ / { print suite $1 }' |
  xargs -P "${FAULTS_JOBS:-12}" -n 1 bash -c 'run_case "$@"' bash "$1"
