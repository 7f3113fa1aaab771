# shellcheck shell=bash
# What the install tests share: a scratch folder, and a count of named checks.
set -uo pipefail
unset LD_LIBRARY_PATH NABE_PLUGIN_PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0

# check WHAT COMMAND...: the command stops at its first error, and is heard only if it fails.
check() {
  local log=$scratch/check.log status
  (
    set -e
    "${@:2}"
  ) >"$log" 2>&1
  status=$?
  if ((status == 0)); then
    echo "ok: $1"
    passed=$((passed + 1))
  else
    echo "FAILED: $1"
    tail -n 60 "$log"
    failed=$((failed + 1))
  fi
}

# same EXPECTED ACTUAL
same() { diff <(echo "$1") <(echo "$2"); }

finish() {
  echo "$passed passed, $failed failed"
  ((failed == 0))
}
