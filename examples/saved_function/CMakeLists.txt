# A project of its own, built against the installed package:
#   cmake -S examples/saved_function -B build/control_loop -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/control_loop
cmake_minimum_required(VERSION 3.22)
project(control_loop LANGUAGES CXX)

find_package(dynjit 0.2 REQUIRED)

add_executable(control_loop main.cpp)
target_link_libraries(control_loop PRIVATE dynjit::dynjit)
