tilestitch_test(arguments_test SOURCES arguments_test.cpp ${PROJECT_SOURCE_DIR}/src/api/overlap.cpp LIBRARIES tilestitch)
