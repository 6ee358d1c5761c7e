tilestitch_benchmark(manycore_costs SOURCES measure_costs.cpp LIBRARIES tilestitch_schedule)
tilestitch_benchmark(manycore_submitter SOURCES measure_submitter.cpp LIBRARIES tilestitch_run)
target_include_directories(manycore_submitter PRIVATE ..)

# The sanitizer's calls go to memory_hooks.cpp, so its own library is not linked.
file(GLOB scheduler CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/schedule/*.cpp)
add_library(manycore_modelled OBJECT EXCLUDE_FROM_ALL model.cpp ${PROJECT_SOURCE_DIR}/src/cpu/thread_pool.cpp)
tilestitch_unit(manycore_modelled scheduler ${scheduler})
target_compile_options(manycore_modelled PRIVATE -fsanitize=thread -include ${CMAKE_CURRENT_SOURCE_DIR}/prefetch_hook.h)
tilestitch_benchmark(manycore_model SOURCES machine.cpp memory_hooks.cpp system_hooks.cpp
                     LIBRARIES manycore_modelled Boost::context)
