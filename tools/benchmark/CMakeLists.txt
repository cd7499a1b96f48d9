# The peers' timers are built by peers.py, with the peers' best flags.
add_executable(dynjit_timer timers/dynjit_timer.cpp)
target_link_libraries(dynjit_timer PRIVATE dynjit)

add_custom_target(dynjit_benchmark DEPENDS dynjit_cli dynjit_timer)
