tilestitch_test(base_test SOURCES base_test.cpp LIBRARIES tilestitch_base)
