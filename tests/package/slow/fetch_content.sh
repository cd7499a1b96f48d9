#!/usr/bin/env bash
# Builds both examples outside the checkout, with the last commit taken by FetchContent, and checks their values.
set -euo pipefail
cd "$(dirname "$0")/../../.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# FetchContent's copy has no build/cuda of its own.
if [ -d build/cuda ]; then export CUDA_HOME=$PWD/build/cuda/nvidia/cu13; fi
cp tests/package/consumer/CMakeLists.txt "$folder"
cmake -S "$folder" -B "$folder/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON \
  -DDYNJIT_URL="file://$PWD" -DDYNJIT_COMMIT="$(git rev-parse HEAD)"
cmake --build "$folder/build" --parallel "${JOBS:-$(nproc)}"
PYTHONPATH=tests/support python3 -B tests/package/example_checks.py "$folder/build/simulator" "$folder/build/evaluate"
