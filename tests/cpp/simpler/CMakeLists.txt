tilestitch_test(simpler_test SOURCES overlap_test.cpp)
target_include_directories(simpler_test PRIVATE ${PROJECT_SOURCE_DIR}/compat/simpler)
