tilestitch_test(cpu_test SOURCES device_test.cpp LIBRARIES tilestitch Threads::Threads)

if(NOT TILESTITCH_SANITIZE) # It has one thread, and visits too many states to go unoptimised.
  tilestitch_test(notifier_test SOURCES notifier_test.cpp)
  target_compile_options(notifier_test PRIVATE -O2)
endif()

if(NOT TILESTITCH_SANITIZE STREQUAL thread)
  tilestitch_test(reachability_test SOURCES reachability_test.cpp ${PROJECT_SOURCE_DIR}/src/cpu/reachability.cpp)
endif()
