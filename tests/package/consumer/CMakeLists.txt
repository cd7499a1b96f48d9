# Both examples, with dynjit built as a part of the project. ../slow/fetch_content.sh runs it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(dynjit GIT_REPOSITORY ${DYNJIT_URL} GIT_TAG ${DYNJIT_COMMIT})
FetchContent_MakeAvailable(dynjit)
find_package(Eigen3 REQUIRED NO_MODULE)

if(TARGET dynjit_cli OR TARGET dynjit_test_main OR NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-O3")
  message(FATAL_ERROR "dynjit brought its command, its tests or its flags into this project")
endif()

add_executable(simulator ${dynjit_SOURCE_DIR}/examples/simulator/simulator.cpp)
target_link_libraries(simulator PRIVATE dynjit::dynjit Eigen3::Eigen)
add_executable(evaluate ${dynjit_SOURCE_DIR}/examples/c/evaluate.c)
target_link_libraries(evaluate PRIVATE dynjit::dynjit)
