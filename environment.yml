# Everything that builds and tests dynjit, from conda-forge:
#   conda env create -f environment.yml && conda activate dynjit
#   cmake --preset release && cmake --build --preset release && ctest --preset release
name: dynjit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - pkg-config
  - python >=3.10
  - urdfdom
  - console_bridge
  - tinyxml2
  - spdlog >=1.13  # Earlier builds bundle an fmt of their own.
  - fmt
  - nlohmann_json
  - xxhash
  - xbyak
  - cli11
  - catch2 >=3
  - eigen
  - cuda-version 13.0.*
  - cuda-nvrtc-dev
  - cuda-cudart-dev_linux-64  # For cuda.h only.
