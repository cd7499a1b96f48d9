# A project of its own, built against the installed package:
#   cmake -S examples/simulator -B build/simulator -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/simulator
cmake_minimum_required(VERSION 3.22)
project(simulator LANGUAGES CXX)

find_package(dynjit 0.1 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(simulator simulator.cpp)
target_link_libraries(simulator PRIVATE dynjit::dynjit Eigen3::Eigen)
