#!/usr/bin/env bash
# Checks the format and runs the linters, on every file that git does not ignore. `make lint` prepares for it.
#   tools/lint.sh [--fix]    --fix only reformats
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/venv/bin:$PATH

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t native < <(files '*.cpp' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh')
mapfile -t scripts < <(files '*.sh' .ci/run)
mapfile -t typed < <(files '*.py' ':!tests' ':!*/tests/*' ':!python')  # test-python.sh checks that.

if [ "${1:-}" = --fix ]; then
  clang-format -i "${native[@]}"
  ruff check --fix-only --quiet
  ruff format --quiet
  exit
fi

failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}
check clang-format clang-format --dry-run --Werror "${native[@]}"
check shellcheck shellcheck "${scripts[@]}"
check ruff ruff check --quiet
check "ruff format" ruff format --check --quiet
check mypy mypy --strict --ignore-missing-imports "${typed[@]}"
check clang-tidy python3 tools/tidy.py build
if [ ${#failed[@]} != 0 ]; then
  echo "lint: failed: ${failed[*]}" >&2
  exit 1
fi
