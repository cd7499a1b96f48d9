#!/usr/bin/env bash
# Builds and tests dynjit with only environment.yml's packages, in build/conda. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../../.."
folder=$PWD/build/conda

if ! cmp -s environment.yml "$folder/environment.yml"; then
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder/env" --file environment.yml
  cp environment.yml "$folder/"
fi
inside() { env -u CUDA_HOME micromamba run --prefix "$folder/env" "$@"; }
inside cmake --preset ci -B "$folder/build" -DCMAKE_PREFIX_PATH="$folder/env"
inside cmake --build "$folder/build" --parallel "${JOBS:-$(nproc)}" -- -k 0
DYNJIT_CACHE_DIR=$folder/cache inside ctest --test-dir "$folder/build" --output-on-failure
