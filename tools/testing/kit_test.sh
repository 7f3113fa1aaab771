#!/bin/bash
# What the kit reports, on the console and in XML, when the sample's cases go wrong.
set -euo pipefail
export NABE_PLUGIN_PATH=$PWD/net/fabric XML_OUTPUT_FILE=$TEST_TMPDIR/new/report.xml
export ASAN_OPTIONS=handle_segv=0 # a crash is the library's to report
readonly console=$TEST_TMPDIR/console report=$XML_OUTPUT_FILE

complain() {
  echo "FAILED: $*"
  cat "$console" "$report"
  exit 1
}

# run STATUS SHAPE SECONDS ARGUMENT...
run() {
  local status=0
  tools/testing/run-shape tools/nabe/nabe "$2" "$3" tools/testing/sample_program "${@:4}" \
    >"$console" 2>&1 || status=$?
  ((status == $1)) || complain "${*:2} gave status $status, not $1"
}

# has FILE PATTERN...: each is there exactly once.
has() {
  local pattern
  for pattern in "${@:2}"; do
    (($(grep -cE -- "$pattern" "$1") == 1)) || complain "${1##*/} should have one /$pattern/"
  done
}

run 1 2x2 60 '--gtest_filter=Mixed.*:BadTearDown.*'
has "$console" '^rank '{1,3}': .*sample_cases.cc:[0-9]+: Expected equality' \
  'FAILED  \] Mixed.FailsOnOddRanks on ranks 1, 3 \(' 'SKIPPED \] Mixed.IsSkipped' \
  'OK \] Mixed.Passes' 'rank 2: further failures' 'FAILED  \] Program.TearDown on rank 1' \
  '6 cases on 4 ranks: 2 passed, 3 failed, 1 skipped'
has "$report" '<testsuites tests="6" failures="3" errors="0" skipped="1"' \
  '<failure message="rank 3: ' '<skipped message="not today"'
(($(grep -cF '&#60;&#38;&#34;]]&#62; ?? é</failure>' "$report") == 2)) || complain "bad escapes"

run 1 4 60 '--gtest_filter=Mixed.*' --gtest_fail_fast
has "$console" '0 passed, 1 failed, 3 skipped'

run 0 3 60 '--gtest_filter=Mixed.Passes:Mixed.IsSkipped:Passing.Has*' --gtest_shuffle --gtest_repeat=3
has "$report" '<testsuites tests="3" failures="0"'

run 0 2 60 --gtest_list_tests
has "$console" '^Mixed'

# Status 1 shows that it was not the time-out that ended the job.
run 1 2x2 60 '--gtest_filter=Stranding.*'
has "$report" '<failure message="rank '{2,3}': ' '<skipped message="the job ended before' \
  '<testsuites tests="2" failures="1"'

run 139 4 60 '--gtest_filter=Mixed.Passes:Crashing.*'
has "$report" '<testsuites tests="2" failures="1"' 'before the crash</failure>' \
  'rank 3 .* was killed by SIGSEGV'

run 124 4 4 '--gtest_filter=Hanging.*'
has "$console" 'ranks 0, 2 and 3 have waited .* in a barrier for rank 1'
has "$report" 'ranks 0, 2 and 3 have waited .* in a barrier for rank 1'

run 1 2 60 '--gtest_filter=Leaving.*'
has "$report" 'the job ended during this case'

run 2 2by2 60
has "$console" "'2by2' is no shape"
run 2 2 60 --gtest_output=json
has "$console" 'use xml:PATH'
run 1 2 60 --gtest_output=xml:/dev/null/report.xml
has "$console" 'cannot write the report /dev/null/report.xml'
