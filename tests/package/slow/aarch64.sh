#!/usr/bin/env bash
# Cross-compiles for 64-bit Arm, then holds both examples to Pinocchio's values under QEMU.
# It needs the packages g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../../.."
folder=$PWD/build/aarch64
prefix=$folder/install
export QEMU_LD_PREFIX=$folder/sysroot DYNJIT_CACHE_DIR=$folder/cache

tools/cross_aarch64.sh -DDYNJIT_WERROR=ON
for example in simulator/simulator.cpp c/evaluate.c; do
  program=$folder/$(basename "${example%.*}")
  if [[ $example == *.c ]]; then compiler=(aarch64-linux-gnu-gcc); else compiler=(aarch64-linux-gnu-g++ -std=c++20); fi
  "${compiler[@]}" --sysroot "$folder/sysroot" -isystem /usr/include/eigen3 -I "$prefix/include" "examples/$example" \
    -L "$prefix/lib" -ldynjit -Wl,-rpath,"$prefix/lib" -Wl,--allow-shlib-undefined -o "$program.arm"
  printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$program.arm" > "$program"
  chmod +x "$program"
done
PYTHONPATH=tests/support python3 -B tests/package/example_checks.py "$folder/simulator" "$folder/evaluate"

doctor=$(qemu-aarch64 "$prefix/bin/dynjit" doctor)
echo "$doctor"
grep -Eq 'executor auto +reference' <<< "$doctor"
qemu-aarch64 "$prefix/bin/dynjit" emit examples/robots/arm.urdf inverse_dynamics > "$folder/kernel.cu"
grep -q __global__ "$folder/kernel.cu"
