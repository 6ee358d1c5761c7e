add_library(tilestitch_cpu STATIC checked_run.cpp device.cpp guard.cpp library.cpp program_guard.cpp runner.cpp)
target_link_libraries(tilestitch_cpu PUBLIC tilestitch_compile tilestitch_schedule tilestitch_tiles ${CMAKE_DL_LIBS})
