#!/usr/bin/env bash
# Runs CTest, then prints each suite's own count of cases, which CTest shows only for a failure.
#   tools/run_tests.sh PRESET BUILD_FOLDER [CTEST_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
preset=$1 folder=$2
shift 2

# The tests must neither read nor fill the user's cache.
DYNJIT_CACHE_DIR=$(mktemp -d)
export DYNJIT_CACHE_DIR
trap 'rm -rf "$DYNJIT_CACHE_DIR"' EXIT

status=0
ctest --preset "$preset" "$@" || status=$?
awk '/^[0-9]+\/[0-9]+ Test: / { suite = $3 }
     /^(All tests passed|test cases:|Ran [0-9]+ tests?|OK \(skipped|FAILED \()/ { printf "%-16s %s\n", suite, $0 }' \
  "$folder/Testing/Temporary/LastTest.log"
exit $status
