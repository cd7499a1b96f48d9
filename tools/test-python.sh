#!/usr/bin/env bash
# Builds the Python extension against the library in build/, then runs mypy, clang-tidy and pytest on it.
#   tools/test-python.sh [PYTEST_OPTION...]    with options, only pytest runs
#   tools/test-python.sh --build-only          leaves the package in build/python, and tests nothing
set -euo pipefail
cd "$(dirname "$0")/.."
environment=$PWD/build/python-env
python=$environment/bin/python

# PyPI has only the CUDA build of PyTorch, which brings gigabytes of libraries; conda-forge has a CPU build.
create_environment() {
  local torch conda
  torch=$(sed -n 's/^torch==//p' python/requirements.txt)
  rm -rf "$environment"
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    "$conda" create --yes --quiet --prefix "$environment" --channel conda-forge python=3.12 pip "pytorch=$torch=cpu*"
  elif command -v python3.12 > /dev/null; then
    python3.12 -m venv "$environment"
  else
    echo "test-python: install micromamba, or Python 3.12 with its headers" >&2
    exit 1
  fi
  "$python" -m pip install --quiet --no-compile --root-user-action ignore --requirement python/requirements.txt
  cp python/requirements.txt "$environment"
}

if [ ! -f build/lib/libdynjit.so ]; then
  echo "test-python: there is no library in build/; run make test first" >&2
  exit 1
fi
cmp -s python/requirements.txt "$environment/requirements.txt" || create_environment
"$python" -m pip install --quiet --no-compile --root-user-action ignore --requirement examples/python/requirements.txt
cmake -S python -B build/python -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DDYNJIT_WERROR=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DDYNJIT_BUILD_DIR="$PWD/build" -DPython_EXECUTABLE="$python"
cmake --build build/python --parallel "$(nproc)"
if [ "${1:-}" = --build-only ]; then exit; fi

export PYTHONPATH=$PWD/build/python
unset PYTHONDONTWRITEBYTECODE  # Each of Ray's processes would compile its modules again.
pytest=("$python" -m pytest --quiet -p no:cacheprovider)
if [ $# != 0 ]; then exec "${pytest[@]}" "$@"; fi

status=0
side_checks() {
  local failed=0
  MYPYPATH=build/python "$python" -m mypy --strict build/python/dynjit python/*.py python/tests/typed_use.py || failed=1
  "$python" tools/tidy.py build/python _native || failed=1
  DYNJIT_DRIVER_LIBRARY=$PWD/build/emulator/libcuda.so.1 DYNJIT_EMULATOR_DEVICES=2 \
    "${pytest[@]}" python/tests/test_device*.py || failed=1
  return $failed
}
side_checks > build/python/side_checks.log 2>&1 &
"${pytest[@]}" -m "not emulated" || status=1
wait $! || status=1
cat build/python/side_checks.log
exit $status
