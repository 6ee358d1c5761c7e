tilestitch_test(run_test SOURCES run_test.cpp LIBRARIES tilestitch_cpu)
