find_package(Eigen3 REQUIRED NO_MODULE)
dynjit_test(real_time dynjit Eigen3::Eigen Threads::Threads ${CMAKE_DL_LIBS})
target_sources(test_real_time PRIVATE blocking_calls.c)
