tilestitch_test(group_test SOURCES group_test.cpp LIBRARIES tilestitch)
