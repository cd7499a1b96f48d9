# The peers' timers are built by peers.py, with the peers' best flags.
add_executable(dynjit_timer timers/dynjit_timer.cpp)
target_link_libraries(dynjit_timer PRIVATE dynjit)

add_executable(dynjit_kernel_counter timers/kernel_counter.cpp)
target_link_libraries(dynjit_kernel_counter PRIVATE dynjit dynjit_emulator)

add_custom_target(dynjit_benchmark DEPENDS dynjit_cli dynjit_timer dynjit_kernel_counter)
