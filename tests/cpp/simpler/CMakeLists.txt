tilestitch_test(simpler_test SOURCES overlap_test.cpp)
