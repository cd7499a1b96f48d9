#!/usr/bin/env bash
# Cross-compiles for 64-bit Arm, and tests the result under QEMU. It needs `tools/setup.sh --dev` and `make test`.
#   tests/arm/run.sh [--quick]    --quick is CI's share: only the compiler and the back end, and not optimised
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=$PWD/build/aarch64
export QEMU_LD_PREFIX=$folder/sysroot DYNJIT_CACHE_DIR=$folder/cache DYNJIT_TEST_WITHOUT_CUDA=1

cross_build() {
  local build=$1 flags=$2 targets=("${@:3}")
  tools/arm_sysroot.sh
  cmake --preset ci -B "$build" --log-level=WARNING --toolchain cmake/aarch64-linux-gnu.cmake \
    -DCMAKE_SYSROOT="$QEMU_LD_PREFIX" -DCMAKE_CXX_FLAGS_RELEASE="$flags"
  cmake --build "$build" --parallel "${JOBS:-$(nproc)}" --target "${targets[@]}"
}

# Prints the path of a script that runs the program under QEMU.
emulated() {
  printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$1" > "$1.sh"
  chmod +x "$1.sh"
  echo "$1.sh"
}

compare_digests() {
  build/bin/results_digest > "$folder/digest.txt"
  for pairs in 0 1 ""; do  # One register for a slot, two, and whichever wins the trial.
    DYNJIT_CPU_PAIRS=$pairs qemu-aarch64 "$1/bin/results_digest" | diff "$folder/digest.txt" -
  done
  echo "$(wc -l < "$folder/digest.txt") programs give the same bits on Arm"
}

if [ "${1:-}" = --quick ]; then
  cross_build "$folder/quick" -O0 results_digest
  compare_digests "$folder/quick"
  exec python3 tools/tidy.py "$folder/quick" dynjit_cpu
fi

build=$folder/tests suites=(arm real_time ir algorithms compiler)
cross_build "$build" "-O2 -DNDEBUG" dynjit_cli results_digest "${suites[@]/#/test_}"
dynjit=$(emulated "$build/bin/dynjit")
compare_digests "$build"
python3 tools/tidy.py "$build" test_arm
for pairs in 0 1; do
  for suite in "${suites[@]}"; do DYNJIT_CPU_PAIRS=$pairs qemu-aarch64 "$build/bin/test_$suite" '~[cuda]'; done
done

# On Arm, g++ evaluates arguments from the left, as clang does everywhere. So these two trace the same programs.
CC=clang CXX=clang++ cmake --preset ci -B "$folder/host" --log-level=WARNING -DCMAKE_CXX_FLAGS_RELEASE=-O0
cmake --build "$folder/host" --parallel "${JOBS:-$(nproc)}" --target dynjit_cli
python3 -B tests/arm/same_bits.py "$folder/host/bin/dynjit" "$dynjit"

if [ -f ../shared/conformance/check.py ]; then
  for dtype in f32 f64; do
    build/venv/bin/python -B ../shared/conformance/check.py "$dynjit" core --executor cpu --dtype $dtype \
      --robots iiwa14 go2 g1 --seed "${SEED:-1}"
  done
fi

prefix=$folder/install
cmake --install "$build" --prefix "$prefix" > /dev/null
programs=()
for example in simulator/simulator.cpp c/evaluate.c; do
  program=$folder/$(basename "${example%.*}")
  if [[ $example == *.c ]]; then compiler=(aarch64-linux-gnu-gcc); else compiler=(aarch64-linux-gnu-g++ -std=c++20); fi
  "${compiler[@]}" --sysroot "$folder/sysroot" -isystem /usr/include/eigen3 -I "$prefix/include" "examples/$example" \
    -L "$prefix/lib" -ldynjit -Wl,-rpath,"$prefix/lib" -Wl,--allow-shlib-undefined -o "$program"
  programs+=("$(emulated "$program")")
done
PYTHONPATH=tests/support python3 -B tests/package/example_checks.py "${programs[@]}"
qemu-aarch64 "$prefix/bin/dynjit" emit examples/robots/arm.urdf inverse_dynamics > "$folder/kernel.cu"
grep -q __global__ "$folder/kernel.cu"
